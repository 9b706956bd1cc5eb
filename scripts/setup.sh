# Shared by the other scripts and .ci/run, which source it from the top of the checkout.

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

# install_conda_packages PREFIX NAME...: makes that folder from conda-forge's packages, unless it is there.
install_conda_packages() {
    [[ -e $1/conda-meta/history ]] || micromamba create --yes --quiet --channel conda-forge --prefix "$@"
}

# unpack_slurm_24 FOLDER: makes that folder from Debian 13's Slurm 24.11, unless it is there.
unpack_slurm_24() {
    [[ ! -e $1/usr/sbin/slurmstepd ]] || return 0 # This link is made last.
    install_packages patchelf debian-archive-keyring
    tests/beds/unpack-slurm-24 "$1"
}

# Installs what the library, its examples and its tests are built with.
install_dependencies() {
    install_packages g++ cmake ninja-build python3-pytest python3-crcmod python3-jsonschema python3-yaml libboost-dev libfmt-dev \
        nlohmann-json3-dev libcli11-dev libcurl4-openssl-dev libssl-dev libarchive-dev libyaml-dev \
        libcpp-httplib-dev pkgconf catch2 librapidcheck-dev libgloo-dev zlib1g-dev dataset-fashion-mnist
}

install_linters() {
    install_packages git clang-16 clang-format-16 clang-tidy-16 black mypy shellcheck libmpich-dev
}

# configure [CMAKE_ARGUMENT...]: installs those, and generates the build.
# shellcheck disable=SC2120
configure() {
    install_dependencies
    local generator=(-G Ninja)
    [[ ! -e $build_dir/CMakeCache.txt ]] || generator=()
    cmake -S . -B "$build_dir" "${generator[@]}" --log-level=WARNING -DBUILD_TESTING=ON \
        -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "$@"
}

# build_and_test [CTEST_ARGUMENT...]
build_and_test() {
    cmake --build "$build_dir" --parallel "$(nproc)" || return
    local status=0
    # More than there are cores, since many tests wait for a scheduler.
    ctest --test-dir "$build_dir" --parallel "$((2 * $(nproc) + 1))" --output-on-failure --no-tests=error "$@" || status=$?
    # ctest hides what a passing test printed, and a skipped check must not go unseen.
    sed --quiet --regexp-extended 's/^SKIPPED( \[[0-9]+\] [^ ]+)?: /SKIPPED: /p' "$build_dir/Testing/Temporary/LastTest.log" |
        sort --unique
    return $status
}
