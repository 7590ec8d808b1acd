# Makes a copy of the program that needs nothing from the system but glibc, or not even that.
# shellcheck shell=bash disable=SC2154 # $root is common.sh's.

# Prints the paths of the libraries that a program loads, apart from glibc's.
libraries_beyond_glibc() {
  local loaded
  loaded=$(env -u LD_LIBRARY_PATH -u LD_PRELOAD ldd "$1")
  [[ $loaded != *'not found'* ]] || die "$1 lacks a library:"$'\n'"$loaded"
  awk -F ' => | \\(0x' 'NR == FNR { sub(".*/", ""); glibc[$0]; next }
    / => / && !(substr($1, 2) in glibc) { print $2 }' <(dpkg-query --listfiles libc6) - <<<"$loaded"
}

# Prints the Debian package of each file, which dpkg may know with or without its /usr.
packages_of() {
  local file files owners
  mapfile -t files < <(realpath -- "$@")
  owners=$(dpkg-query --search "${files[@]}" "${files[@]#/usr}" 2>/dev/null || true)
  for file in "${files[@]}"; do
    [[ $owners == *"${file#/usr}"* ]] || die "$file is from no Debian package, so its licence is unknown"
  done
  cut -d: -f1 <<<"$owners"
}

# add_licenses FOLDER PACKAGE...
add_licenses() {
  local package
  for package in "${@:2}"; do
    install -m 644 "/usr/share/doc/$package/copyright" "$1/$package.txt"
  done
  dpkg-query --show --showformat='${source:Package}=${source:Version}\n' "${@:2}" >>"$1/SOURCES"
  sort -u -o "$1/SOURCES" "$1/SOURCES"
}

# bundle PROGRAM FOLDER fills the folder's bin/, lib/ and licenses/.
bundle() {
  local libraries packages
  install -D --strip "$1" "$2/bin/muster"
  # Unlike a RUNPATH, an RPATH also serves the libraries' own needs, and outranks LD_LIBRARY_PATH.
  # shellcheck disable=SC2016
  patchelf --force-rpath --set-rpath '$ORIGIN/../lib' "$2/bin/muster"
  install -D -m 644 -t "$2/licenses" "$root/packaging/bundle/README"
  install -m 644 "$root/LICENSE" "$2/licenses/muster.txt"
  cp -rL /usr/share/common-licenses "$2/licenses/common"
  libraries=$(libraries_beyond_glibc "$1")
  # shellcheck disable=SC2086 # Debian's paths and names have no spaces.
  {
    install -D -m 644 -t "$2/lib" $libraries
    packages=$(packages_of $libraries)
    add_licenses "$2/licenses" $packages libcli11-dev nlohmann-json3-dev # These are compiled in.
  }
}

# add_system FOLDER gives a bundle its own glibc and time zones. A program can name its loader only
# by an absolute path, so bin/muster becomes a script that runs the loader.
add_system() {
  local loader glibc
  loader=$(patchelf --print-interpreter "$1/bin/muster")
  glibc=$(env -u LD_LIBRARY_PATH -u LD_PRELOAD ldd "$1/bin/muster" | grep -oP ' => \K/\S+' | grep -vF "$1/")
  # shellcheck disable=SC2086 # Debian's paths have no spaces.
  install -t "$1/lib" "$loader" $glibc
  ln -s "${loader##*/}" "$1/lib/muster"
  mkdir -p "$1"/{libexec,share}
  mv "$1/bin/muster" "$1/libexec"
  install -t "$1/bin" "$root/packaging/archive/muster"
  tar -C /usr/share -c --exclude=zoneinfo/{localtime,posix,right} zoneinfo | tar -C "$1/share" -x
  add_licenses "$1/licenses" libc6 tzdata
}

# Prints the oldest version of glibc that a bundle runs on.
glibc_needed_by() {
  objdump --private-headers "$1"/{bin,lib}/* | grep -oP ' GLIBC_\K\d+\.\d+' | sort -V | tail -1
}
