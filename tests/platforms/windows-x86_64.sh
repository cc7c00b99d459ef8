# How the scripts here run a Windows JDK, under Wine.

suffix=Windows
without_driver='.*Test'
export WINEPREFIX=$PWD/build/platforms/wine WINEDEBUG=-all LC_ALL=C.UTF-8
# Wine would offer to download its .NET and its browser.
export WINEDLLOVERRIDES='mscoree=;mshtml='
java=(wine "$PWD/build/platforms/windows/Library/lib/jvm/bin/java.exe")

path() {
  local absolute
  absolute=$(realpath --canonicalize-missing "$1")
  echo "Z:${absolute//\//\\}"
}

path_list() {
  for each in "$@"; do path "$each"; done | paste --serial --delimiters=';'
}

# Usage: with_libraries FOLDER COMMAND...
with_libraries() {
  WINEPATH=$(path "$1") "${@:2}"
}
