# How the scripts here run an arm64 JDK, under qemu.

suffix=LinuxArm
java=("$PWD/build/platforms/arm/usr/lib/jvm/java-17-openjdk-arm64/bin/java")

path() {
  realpath --canonicalize-missing "$1"
}

path_list() {
  for each in "$@"; do path "$each"; done | paste --serial --delimiters=:
}

# Usage: with_libraries FOLDER COMMAND...
with_libraries() {
  LD_LIBRARY_PATH=$(path "$1") "${@:2}"
}
