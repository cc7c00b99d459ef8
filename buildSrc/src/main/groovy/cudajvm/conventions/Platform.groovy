package cudajvm.conventions

import org.gradle.api.GradleException
import org.gradle.api.Project

/** The platforms that the core jar has a library for. */
enum Platform {
    LINUX_X64('linux-x86_64', 'LinuxX64', 'x86_64-unknown-linux-gnu', 'x86_64-linux-gnu-', 'linux-64',
        ['manylinux2014_x86_64', 'manylinux_2_27_x86_64']),
    LINUX_ARM('linux-aarch64', 'LinuxArm', 'aarch64-unknown-linux-gnu', 'aarch64-linux-gnu-', 'linux-aarch64',
        ['manylinux2014_aarch64', 'manylinux_2_27_aarch64']),
    WINDOWS('windows-x86_64', 'Windows', 'x86_64-pc-windows-gnu', 'x86_64-w64-mingw32-', null, ['win_amd64'])

    static final String OLDEST_GLIBC = '2.28'

    /** Its folder in the jar. */
    final String id
    final String triple
    /** Its name in conda-forge, if that has its glibc. */
    final String conda
    /** Its tags in pip. */
    final List<String> wheels
    private final String taskSuffix
    private final String toolPrefix

    Platform(String id, String taskSuffix, String triple, String toolPrefix, String conda, List<String> wheels) {
        this.id = id
        this.taskSuffix = taskSuffix
        this.triple = triple
        this.toolPrefix = toolPrefix
        this.conda = conda
        this.wheels = wheels
    }

    static Platform getHost() {
        def id = System.getProperty('os.name').toLowerCase(Locale.ROOT).split(' ')[0] + '-' +
            System.getProperty('os.arch').replace('amd64', 'x86_64')
        def found = values().find { it.id == id }
        if (found == null) {
            throw new GradleException("cudajvm builds on ${values()*.id.join(', ')}, and this is $id")
        }
        found
    }

    /** Only the host, unless the build is given -Pplatforms=all. */
    static List<Platform> built(Project project) {
        def chosen = project.providers.gradleProperty('platforms').getOrElse('host')
        if (!(chosen in ['all', 'host'])) {
            throw new GradleException("-Pplatforms is all or host, not $chosen")
        }
        chosen == 'all' ? values().toList() : [host]
    }

    /** Ends the names of its tasks and folders. The host's have none. */
    String getSuffix() {
        this == host ? '' : taskSuffix
    }

    /** The name of its gcc or objdump. */
    String tool(String name) {
        this == host ? name : toolPrefix + name
    }

    String library(String name) {
        this == WINDOWS ? "${name}.dll" : "lib${name}.so"
    }

    String getDriver() {
        this == WINDOWS ? 'nvcuda.dll' : 'libcuda.so.1'
    }

    /** Holds one folder for each task that builds a native library. */
    File nativeFolder(Project project) {
        SharedBuild.folder(project, "native$suffix")
    }

    /** The environment in which a process finds the libraries of a folder. */
    Map<String, String> libraryPath(File folder) {
        this == WINDOWS ? [PATH: "$folder;${System.getenv('PATH')}".toString()] : [LD_LIBRARY_PATH: folder.path]
    }
}
