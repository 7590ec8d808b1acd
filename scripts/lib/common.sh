# What the scripts share. It leaves the working directory alone, so that relative arguments stay
# relative to the caller, and it reports on stderr, so that stdout is the result's.
# shellcheck shell=bash

set -euo pipefail

root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/../.." && pwd -P)
script=$(readlink -f -- "$0")

# Debian's Python packages are for this interpreter, whichever one is first on the PATH.
# shellcheck disable=SC2034
python=/usr/bin/python3

# Replicas diverge under the libraft 0.15 of plain Debian 12.
oldest_libraft=0.22.1

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

# Prints the comment at the top of the running script, and exits with the given status.
usage() {
  sed -n '2,/^$/s/^# \?//p' "$script" >&$(($1 == 0 ? 1 : 2))
  exit "$1"
}

take_no_arguments() {
  case ${1-} in
    '') ;;
    -h | --help) usage 0 ;;
    *) usage 2 ;;
  esac
}

is_installed() {
  case $1 in
    # A Node.js from elsewhere will do, and Debian's packages would conflict with it.
    nodejs) command -v node >/dev/null ;;
    npm) command -v npm >/dev/null ;;
    libraft-dev) pkg-config --atleast-version="$oldest_libraft" raft 2>/dev/null ;;
    *) [[ $(dpkg-query --show --showformat='${db:Status-Status} ' "$1" 2>/dev/null) =~ (^| )installed ]] ;;
  esac
}

# mirror_of ORIGIN CODENAME prints the address that apt has for it.
# Asking apt covers both formats of sources, and suites that go by another name, like "stable".
mirror_of() {
  # shellcheck disable=SC2016
  apt-get indextargets --format '$(REPO_URI)' 'Identifier: Packages' 'Component: main' \
    'Origin: '"$1" 'Codename: '"$2" | sed -n '/^cdrom:/!p' | sed -n 1p
}

# listed_packages LIST... prints the packages of those lists in scripts/packages/. A line that ends
# in [bookworm] is for that release of Debian alone, and one with [!bookworm] for every other.
listed_packages() {
  local list release
  release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  for list; do
    awk -v release="$release" '/^[^#]/ && (NF == 1 || $2 == "[" release "]" ||
      $2 ~ /^\[!/ && $2 != "[!" release "]") { print $1 }' "$root/scripts/packages/$list.txt" || return
  done
}

# install_packages LIST... installs what is missing from those lists.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "This is not Debian: assuming that the equivalents of scripts/packages/ are installed"
    return
  fi
  local listed package missing=()
  listed=$(listed_packages "$@")
  for package in $listed; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  say "Installing ${missing[*]}"
  local as_root=()
  if ((EUID != 0)); then
    command -v sudo >/dev/null ||
      die "there is no sudo; as root, run: ${root@Q}/scripts/lib/apt-install ${missing[*]}"
    as_root=(sudo)
    [[ -z ${http_proxy-}${https_proxy-} ]] || as_root+=('--preserve-env=http_proxy,https_proxy,no_proxy')
  fi
  "${as_root[@]}" "$root/scripts/lib/apt-install" "${missing[@]}" </dev/null >&2
}

# install_node_modules FOLDER installs what its package-lock.json names, unless that is done.
install_node_modules() {
  [[ $1/node_modules/.package-lock.json -nt $1/package-lock.json ]] && return
  say "Installing the npm packages of ${1#"$root"/}"
  (cd "$1" && npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier) >&2
}

# install_from_conda_forge FOLDER PACKAGE... does nothing if that is done, or there is no micromamba.
install_from_conda_forge() {
  [[ ! -d $root/$1/bin ]] && command -v micromamba >/dev/null || return 0
  say "Installing ${*:2} from conda-forge, in $1/"
  micromamba create --yes --quiet --prefix "$root/$1" --override-channels --channel conda-forge \
    "${@:2}" >&2
}

# CMake embeds what this leaves in dashboard/dist/.
bundle_dashboard() {
  install_node_modules "$root/dashboard"
  node "$root/dashboard/build.mjs" >&2
}

# configure FOLDER [CMAKE OPTION...]
configure() {
  local cache=$1/CMakeCache.txt fresh=() output
  # CMake refuses a cache that was made in another place or for another generator.
  grep -qsxF "CMAKE_HOME_DIRECTORY:INTERNAL=$root" "$cache" &&
    grep -qxF CMAKE_GENERATOR:INTERNAL=Ninja "$cache" || fresh=(--fresh)
  output=$(cmake "${fresh[@]}" -S "$root" -G Ninja -B "$@" 2>&1) || die "CMake failed:"$'\n'"$output"
}

# compile FOLDER TARGET...
compile() {
  say "Building in ${1#"$root"/}/"
  cmake --build "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${@:2}" >&2
}
