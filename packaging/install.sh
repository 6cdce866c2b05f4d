#!/bin/sh
# Installs kemory as a uv tool. docs/install.md has the details.
set -eu

# A release's copy of this script names that release's wheel here.
release_wheel=''
release_sha256=''

usage='Usage: install.sh [--extras A,B] [--sha256 HEX] CLONE | GIT_URL | WHEEL | WHEEL_URL'

fail() {
  printf 'Error: %s\n' "$1" >&2
  exit 1
}

# copy FILE_OR_URL TARGET
copy() {
  case $1 in
    http://* | https://*) curl --fail --silent --show-error --location --output "$2" "$1" ;;
    *) cp -- "$1" "$2" ;;
  esac
}

verify_wheel() {
  name=${source##*/}
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  copy "$source" "$scratch/wheel" || fail "Could not read $source."
  if [ -z "$sha256" ]; then
    copy "${source%"$name"}SHA256SUMS" "$scratch/sums" &&
      sha256=$(tr -d '\r' <"$scratch/sums" | awk -v name="$name" '$2 == name { print $1 }')
    [ -n "$sha256" ] || fail "No checksum for $name. Put SHA256SUMS beside it, or pass --sha256."
  fi
  sha256=$(printf %s "$sha256" | tr A-F a-f)
  if command -v sha256sum >/dev/null; then
    actual=$(sha256sum <"$scratch/wheel")
  else
    actual=$(shasum -a 256 <"$scratch/wheel")
  fi
  [ "${actual%% *}" = "$sha256" ] ||
    fail "$name does not match its checksum, so nothing was installed. Download it again."
}

install_tool() {
  # onnxruntime has no build for a later Python.
  case $extras in *semantic*) set -- --python 3.14 "$@" ;; esac
  uv tool install --force --reinstall-package kemory --compile-bytecode --link-mode copy "$@"
}

main() {
  source='' sha256='' extras=''
  while [ $# -gt 0 ]; do
    case $1 in
      -h | --help) echo "$usage" && return ;;
      --extras | --sha256)
        [ -n "${2:-}" ] || fail "$1 needs a value. $usage"
        if [ "$1" = --extras ]; then extras="[$2]"; else sha256=$2; fi
        shift
        ;;
      -*) fail "Unknown option $1. $usage" ;;
      *)
        [ -z "$source" ] || fail "Give one source. $usage"
        source=$1
        ;;
    esac
    shift
  done
  [ -n "$source" ] || source=$release_wheel sha256=${sha256:-$release_sha256}
  [ -n "$source" ] || fail "Say what to install. $usage"
  command -v uv >/dev/null || fail 'uv is needed. Install it (https://docs.astral.sh/uv/), then retry.'

  case $source in
    *.whl) verify_wheel ;;
    *) [ -z "$sha256" ] || fail 'Only a wheel has a checksum. Pin a git URL with @COMMIT.' ;;
  esac
  # Always a path or a URL: the bare name, on a registry, is a different program.
  case $source in
    http://*.whl | https://*.whl) install_tool "kemory$extras @ $source#sha256=$sha256" ;;
    *.whl) install_tool --directory "$(dirname -- "$source")" "./$name$extras" ;;
    *://*) install_tool "kemory$extras @ git+${source#git+}" ;;
    *)
      [ -f "$source/kemory/__main__.py" ] || fail "$source is not a clone of kemory. $usage"
      install_tool --directory "$source" --constraints constraints.txt ".$extras"
      ;;
  esac

  program=$(uv tool dir --bin --color never)/kemory
  "$program" --version
  printf 'Next, run: "%s" connect\n' "$program"
}

main "$@" # Last, so that half a download runs nothing.
