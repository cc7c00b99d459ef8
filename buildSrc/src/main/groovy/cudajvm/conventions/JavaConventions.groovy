package cudajvm.conventions

import org.gradle.api.JavaVersion
import org.gradle.api.Project
import org.gradle.api.tasks.SourceSet
import org.gradle.api.tasks.javadoc.Javadoc
import org.gradle.jvm.toolchain.JavaLanguageVersion

/** The `conventions` block of a Java project. */
class JavaConventions {
    final Project project

    JavaConventions(Project project) {
        this.project = project
    }

    /** The version of a JDK that has the foreign function API, or null: 25 if it is installed, or Gradle's own. */
    JavaLanguageVersion getJdkForJava22() {
        [25, JavaVersion.current().majorVersion as int].collect { JavaLanguageVersion.of(it) }.find { version ->
            try {
                version.canCompileOrRun(22) && project.javaToolchains.compilerFor { it.languageVersion = version }.get()
            } catch (RuntimeException absent) {
                false
            }
        }
    }

    /** Compiles a source set for JDK 22. Without such a JDK the set is left empty. */
    void useJava22(SourceSet sources) {
        def jdk = jdkForJava22
        if (!jdk) {
            project.logger.info "$project.name: the source set $sources.name is left out, since it needs JDK 22 or later"
            sources.java.srcDirs = []
            return
        }
        def toolchains = project.javaToolchains
        project.tasks.named(sources.compileJavaTaskName) { task ->
            task.javaCompiler = toolchains.compilerFor { it.languageVersion = jdk }
            task.options.release = 22
            // Error Prone's own libraries would be warned of.
            task.options.forkOptions.jvmArgs += jdk.canCompileOrRun(23) ? ['--sun-misc-unsafe-memory-access=allow'] : []
        }
        project.tasks.withType(Javadoc).matching { it.name == sources.javadocTaskName }.configureEach { task ->
            task.javadocTool = toolchains.javadocToolFor { it.languageVersion = jdk }
        }
    }

    /** Adds Error Prone, the nullness checker and javadoc's own checks to a source set. */
    void lintStrictly(SourceSet sources) {
        if (!SharedBuild.quick(project)) {
            [project.libs.errorprone, project.libs.nullaway].each {
                project.dependencies.add(sources.annotationProcessorConfigurationName, it)
            }
            project.tasks.named(sources.compileJavaTaskName) { task ->
                task.options.fork = true
                task.options.forkOptions.jvmArgs += SharedBuild.JAVAC_ACCESS
                task.options.compilerArgs += [
                    '-XDcompilePolicy=simple',
                    '--should-stop=ifError=FLOW',
                    ['-Xplugin:ErrorProne',
                     '-Xep:NullAway:ERROR',
                     '-XepOpt:NullAway:OnlyNullMarked=true',
                     // Several enums mirror the numbering of a CUDA or Rust enum, and say so.
                     '-Xep:EnumOrdinal:OFF',
                     // The records that cross JNI carry arrays, and are never compared.
                     '-Xep:ArrayRecordComponent:OFF'].join(' '),
                ]
            }
        }
        if (!SourceSet.isMain(sources)) {
            def folder = project.layout.buildDirectory.dir("docs/$sources.name").get().asFile
            project.tasks.register(sources.javadocTaskName, Javadoc) { task ->
                task.source = sources.allJava
                task.classpath = sources.compileClasspath
                task.destinationDir = folder
            }
        }
        project.tasks.named(sources.javadocTaskName) { task ->
            task.options.encoding = 'UTF-8'
            task.options.addBooleanOption('Werror', true)
            // Checkstyle demands the comments. Tags are written only where they tell something.
            task.options.addBooleanOption('Xdoclint:all,-missing', true)
        }
        project.tasks.named('check') { it.dependsOn sources.javadocTaskName }
    }
}
