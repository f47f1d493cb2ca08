#!/bin/sh
# Installs the Debian packages that the tests drive. Without them, those tests skip.
set -eu
# These bring no daemon and no user. The full `chromium` would bring systemd and D-Bus.
packages="chromium-headless-shell fonts-dejavu-core git openssl python3-venv strace util-linux"
if [ "${TB_HPC_SITE:-}" = 1 ]; then
  packages="$packages apache2-bin firefox-esr gcc libc6-dev libfuse3-dev iproute2 lmod munge slurm-wlm tcsh zsh"
  packages="$packages mariadb-server-core slurmdbd"
fi
if [ "$(id -u)" != 0 ] || ! grep -qsx ID=debian /etc/os-release; then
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
