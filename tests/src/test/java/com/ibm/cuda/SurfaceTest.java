package com.ibm.cuda;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.InputStream;
import java.io.ObjectStreamClass;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.reflect.Modifier;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.Test;

/** Programs compiled against CUDA4J link against exactly this surface. */
class SurfaceTest {
  @Test
  void thePublicSurfaceIsTheRecordedOne() throws Exception {
    Path jar = Path.of(Cuda.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    List<String> arguments =
        new ArrayList<>(List.of("-protected", "-constants", "-cp", jar.toString()));
    try (JarFile file = new JarFile(jar.toFile())) {
      for (String entry : file.stream().map(JarEntry::getName).sorted().toList()) {
        if (entry.startsWith("com/ibm/cuda/") && entry.endsWith(".class")) {
          String name = entry.replace(".class", "").replace('/', '.');
          if (Modifier.isPublic(Class.forName(name).getModifiers())) {
            arguments.add(name);
          }
        }
      }
    }
    StringWriter listing = new StringWriter();
    PrintWriter out = new PrintWriter(listing);
    assertEquals(
        0,
        ToolProvider.findFirst("javap")
            .orElseThrow()
            .run(out, out, arguments.toArray(String[]::new)));
    try (InputStream recorded = SurfaceTest.class.getResourceAsStream("surface.txt")) {
      assertEquals(
          new String(recorded.readAllBytes(), StandardCharsets.UTF_8),
          listing.toString().replace("\r", "").replaceAll("(?m)^Compiled from.*\n", ""));
    }
  }

  @Test
  void serialVersionsAreCuda4js() {
    assertEquals(
        6037047583818305980L, ObjectStreamClass.lookup(CudaException.class).getSerialVersionUID());
    assertEquals(
        5769765985242116236L, ObjectStreamClass.lookup(CudaPermission.class).getSerialVersionUID());
  }
}
