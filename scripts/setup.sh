# Shared by scripts/demo, scripts/test and .ci/run, which source it from the top of the checkout.

build_dir=${TRAINSPEC_BUILD_DIR:-build}

# install_packages NAME...: installs those of the Debian packages that are missing.
install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian, so nothing is installed. You need the equivalents of: $*" >&2
        return
    fi
    local package missing=() sudo=()
    for package in "$@"; do
        [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || sudo=(sudo)
    echo "Installing ${missing[*]}" >&2
    "${sudo[@]}" apt-get update --quiet=2
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet=2 --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs what the build needs, and generates it.
configure() {
    install_packages g++ cmake ninja-build python3-pytest python3-crcmod python3-yaml libboost-dev libfmt-dev nlohmann-json3-dev libcli11-dev \
        libcurl4-openssl-dev libssl-dev libarchive-dev libyaml-dev \
        libcpp-httplib-dev pkgconf catch2 librapidcheck-dev libgloo-dev zlib1g-dev dataset-fashion-mnist
    local generator=(-G Ninja)
    [[ ! -e $build_dir/CMakeCache.txt ]] || generator=()
    cmake -S . -B "$build_dir" "${generator[@]}" --log-level=WARNING -DBUILD_TESTING=ON -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
}
