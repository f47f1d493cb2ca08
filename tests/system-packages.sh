#!/bin/sh
# Installs the Debian packages that the tests drive. Without them, those tests skip.
set -eu
packages="chromium fonts-dejavu-core git iproute2 lmod munge nginx-light openssl python3-venv
  slurm-wlm strace tcsh util-linux"
if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
  echo "Not root on Debian, so no system packages are installed. Tests that lack one will skip."
  exit 0
fi
missing=
for package in $packages; do
  dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
    missing="$missing $package"
done
if [ -n "$missing" ]; then
  apt-get update -qq
  # shellcheck disable=SC2086
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
fi
