package cudajvm.gradle;

import java.io.File;
import java.util.List;
import org.gradle.api.Project;
import org.gradle.api.file.FileCollection;
import org.gradle.api.plugins.JavaPluginExtension;
import org.gradle.api.tasks.JavaExec;
import org.gradle.api.tasks.SourceSet;
import org.gradle.api.tasks.SourceSetContainer;
import org.gradle.api.tasks.TaskProvider;
import org.gradle.jvm.toolchain.JavaToolchainService;
import org.gradle.process.CommandLineArgumentProvider;

/**
 * Has the build report the Java code that the GPU would refuse, in a project that runs Java there.
 */
final class ComputeSupport {
  private static final String LIBRARY = "cudajvm-compute";

  private ComputeSupport() {}

  static void apply(Project project) {
    project.afterEvaluate(
        unused -> {
          if (project.getConfigurations().getByName("implementation").getAllDependencies().stream()
              .anyMatch(it -> it.getName().equals(LIBRARY))) {
            addCheck(project);
          }
        });
  }

  private static void addCheck(Project project) {
    SourceSet main = project.getExtensions().getByType(SourceSetContainer.class).getByName("main");
    FileCollection classes = main.getOutput().getClassesDirs();
    JavaPluginExtension java = project.getExtensions().getByType(JavaPluginExtension.class);
    JavaToolchainService toolchains = project.getExtensions().getByType(JavaToolchainService.class);
    TaskProvider<JavaExec> check =
        project
            .getTasks()
            .register(
                "checkCompute",
                JavaExec.class,
                task -> {
                  task.setDescription("Reports the bodies of forEach that the GPU cannot run.");
                  task.getJavaLauncher().convention(toolchains.launcherFor(java.getToolchain()));
                  task.classpath(main.getRuntimeClasspath(), main.getCompileClasspath());
                  task.getMainClass().set("cudajvm.compute.CudaCheck");
                  task.getArgumentProviders().add(new Folders(classes));
                  task.onlyIf("There are classes", it -> !classes.getAsFileTree().isEmpty());
                  // It has no output, so Gradle would otherwise run it every time.
                  task.getOutputs().upToDateWhen(it -> true);
                });
    project.getTasks().named(main.getClassesTaskName()).configure(it -> it.finalizedBy(check));
  }

  private static final class Folders implements CommandLineArgumentProvider {
    private final FileCollection all;

    Folders(FileCollection all) {
      this.all = all;
    }

    @Override
    public List<String> asArguments() {
      return all.getFiles().stream().filter(File::exists).map(File::getPath).toList();
    }
  }
}
