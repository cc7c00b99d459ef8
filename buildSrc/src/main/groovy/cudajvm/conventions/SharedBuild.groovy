package cudajvm.conventions

import org.gradle.api.Project
import org.gradle.api.Task

/** What all projects of this build have in common. */
final class SharedBuild {
    /** The formatter and Error Prone both reach into javac. */
    static final List<String> JAVAC_ACCESS = 'api code comp file main model parser processing tree util'.split()
        .collect { "--add-opens=jdk.compiler/com.sun.tools.javac.$it=ALL-UNNAMED".toString() }

    /** Under `./dev quick`, a part of the names of the tests to run, or "all". Otherwise null. */
    static String quick(Project project) {
        project.providers.gradleProperty('quick').getOrNull()
    }

    /** A folder in the root's build folder. */
    static File folder(Project project, String name) {
        project.rootProject.layout.buildDirectory.dir(name).get().asFile
    }

    /** Makes a task's JVM compile with the pinned toolkit, and cache inside the build folder. */
    static void useToolkit(Task task) {
        task.dependsOn ':toolkit'
        task.systemProperty 'cudajvm.toolkit', folder(task.project, 'toolkit').path
        task.systemProperty 'cudajvm.cache', folder(task.project, 'compile-cache').path
    }
}
