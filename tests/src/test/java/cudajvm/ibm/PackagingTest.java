package cudajvm.ibm;

import static cudajvm.testing.Checks.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.ibm.cuda.CudaDevice;
import cudajvm.testing.ChildJvm;
import cudajvm.testing.Slow;
import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Which com.ibm.cuda wins, also on a JDK that has its own, as OpenJ9 does. */
@Slow
class PackagingTest {
  @TempDir static Path folder;

  static final class Program {
    public static void main(String[] args) throws Exception {
      System.out.println("drop-in " + com.ibm.cuda.Cuda.getDeviceCount());
      System.out.println("core " + cudajvm.Cuda.getDevices().size());
      try {
        System.out.println(Cuda4j.unwrap(new CudaDevice(1)));
      } catch (IllegalStateException e) {
        System.out.println(e.getMessage());
      }
    }
  }

  private static void tool(String name, Object... arguments) {
    String[] words = Arrays.stream(arguments).map(Object::toString).toArray(String[]::new);
    assertEquals(0, ToolProvider.findFirst(name).orElseThrow().run(System.out, System.err, words));
  }

  private static Path source(String name, String text) throws IOException {
    Path file = folder.resolve(name);
    Files.createDirectories(file.getParent());
    return Files.writeString(file, text);
  }

  /** Links a JDK with a system module of that name, once. Some builds of the JDK cannot link. */
  private static Path shadowingJdk() throws IOException {
    Path jdk = folder.resolve("jdk");
    if (Files.exists(jdk)) {
      return jdk;
    }
    StringWriter help = new StringWriter();
    ToolProvider.findFirst("jlink")
        .orElseThrow()
        .run(new PrintWriter(help), new PrintWriter(help), "--help");
    boolean hasModules = Files.exists(Path.of(System.getProperty("java.home"), "jmods"));
    assumeTrue(
        hasModules || help.toString().contains("run-time image enabled"),
        "This JDK cannot link a runtime");
    source("system/openj9.cuda/module-info.java", "module openj9.cuda { exports com.ibm.cuda; }");
    source(
        "system/openj9.cuda/com/ibm/cuda/Cuda.java",
        "package com.ibm.cuda; public class Cuda { public static int getDeviceCount() { return -1;"
            + " } }");
    source(
        "system/openj9.cuda/com/ibm/cuda/CudaDevice.java",
        "package com.ibm.cuda; public class CudaDevice { public CudaDevice(int id) {} }");
    source(
        "system/openj9.gpu/module-info.java",
        "module openj9.gpu { requires openj9.cuda; exports com.ibm.gpu; }");
    source(
        "system/openj9.gpu/com/ibm/gpu/Maths.java", "package com.ibm.gpu; public class Maths {}");
    Path modules = folder.resolve("modules");
    tool(
        "javac",
        "--module-source-path",
        folder.resolve("system"),
        "-m",
        "openj9.cuda,openj9.gpu",
        "-d",
        modules);
    tool("jlink", "-p", modules, "--add-modules", "java.se,openj9.gpu", "--output", jdk);
    return jdk;
  }

  @Test
  void byDefaultTheJdksOwnWinsButTheCoreWorksAndTheBridgeExplains() throws Exception {
    String said = new ChildJvm().driver("fakeDriver").javaHome(shadowingJdk()).run(Program.class);
    assertMentions(
        said, "drop-in -1", "core 2", "comes from module openj9.cuda", "--limit-modules java.se");
  }

  @Test
  void theDocumentedFlagMakesOursWin() throws Exception {
    ChildJvm child =
        new ChildJvm()
            .driver("fakeDriver")
            .javaHome(shadowingJdk())
            .flags("--limit-modules", "java.se");
    assertEquals("drop-in 2\ncore 2\nCudaDevice[1]\n", child.run(Program.class));
  }

  @Test
  void aModuleThatRequiresTheOldNameRunsOnTheModulePath() throws Exception {
    StringJoiner path = new StringJoiner(File.pathSeparator);
    for (Class<?> type : List.of(Cuda4j.class, cudajvm.Cuda.class)) {
      path.add(
          Path.of(type.getProtectionDomain().getCodeSource().getLocation().toURI()).toString());
    }
    Path info = source("app/module-info.java", "module app { requires openj9.cuda; }");
    Path main =
        source(
            "app/Main.java",
            """
            package app;
            import com.ibm.cuda.*;
            public class Main {
              public static void main(String[] args) throws CudaException {
                try (CudaEvent event = new CudaEvent(new CudaDevice(1))) {
                  System.out.print(cudajvm.ibm.Cuda4j.unwrap(event).getDevice());
                }
              }
            }
            """);
    Path classes = folder.resolve("classes");
    tool("javac", "-p", path, "-d", classes, info, main);
    ChildJvm child =
        new ChildJvm()
            .driver("fakeDriver")
            .classPath("")
            .flags(
                "--enable-native-access=cudajvm",
                "-p",
                path.add(classes.toString()).toString(),
                "-m");
    assertEquals("CudaDevice[1]", child.run("app/app.Main"));
  }

  @Test
  void theJarCarriesTheNoticesOfItsRustDependencies() throws Exception {
    try (var jar = new java.util.jar.JarFile(ChildJvm.jarOf(cudajvm.Cuda.class).toFile())) {
      byte[] notices =
          jar.getInputStream(jar.getEntry("META-INF/THIRD-PARTY-NOTICES.txt")).readAllBytes();
      assertMentions(
          new String(notices, StandardCharsets.UTF_8),
          "==== cudarc ",
          "==== libloading ",
          "==== ruzstd ",
          "Permission is hereby granted",
          "The Rust standard library, jni ",
          "Apache License");
    }
  }
}
