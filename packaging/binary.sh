# shellcheck shell=sh disable=SC2034,SC2154
# Sets $architecture and $version for $binary. If that cannot run here, NATIVE is a build of the same source that can.
case $(LC_ALL=C readelf -h "$binary") in
  *X86-64*) architecture=amd64 ;;
  *AArch64*) architecture=arm64 ;;
  *ARM*hard-float*) architecture=armhf ;;
  *) echo "$binary is not for amd64, arm64 or armhf." >&2; exit 1 ;;
esac
version=$("${NATIVE:-$binary}" --version)
version=${version#* }
