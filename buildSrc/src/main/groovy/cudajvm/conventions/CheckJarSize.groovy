package cudajvm.conventions

import org.gradle.api.DefaultTask
import org.gradle.api.GradleException
import org.gradle.api.file.RegularFileProperty
import org.gradle.api.provider.Property
import org.gradle.api.tasks.Input
import org.gradle.api.tasks.InputFile
import org.gradle.api.tasks.TaskAction

/** Fails for a jar that has reached its limit. */
abstract class CheckJarSize extends DefaultTask {
    @InputFile
    abstract RegularFileProperty getJar()

    @Input
    abstract Property<Integer> getMebibytes()

    @TaskAction
    void check() {
        long bytes = jar.get().asFile.length()
        if (bytes >= mebibytes.get() << 20) {
            throw new GradleException("The jar has $bytes bytes; the limit is ${mebibytes.get()} MiB")
        }
    }
}
