"""What a user's build pays."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from measure import Comparison, Row, Setting, Words, compare, peak_megabytes, run

ROOT = Path(__file__).resolve().parent.parent
COMPILERS = {"GCC": "g++", "Clang": "clang++-16"}
LIBRARIES = ["-lfmt", "-lcurl", "-lcrypto", "-larchive", "-lyaml"]

# By name with built-in and with attached GPUs, without GPUs, and by resources, from all over the catalog.
MACHINES = [
    'ts::machine("g2-standard-24").with(ts::Accelerator::l4, 2)',
    'ts::machine("g2-standard-96")',
    'ts::machine("a2-highgpu-4g")',
    'ts::machine("a3-highgpu-8g").with(ts::Accelerator::h100, 8)',
    'ts::machine("n1-standard-8").with(ts::Accelerator::t4, 1)',
    'ts::machine("n1-highmem-32").with(ts::Accelerator::v100, 4)',
    'ts::machine("n1-highcpu-96").with(ts::Accelerator::t4, 4)',
    'ts::machine("n2-highmem-48")',
    'ts::machine("c2-standard-30")',
    "ts::machine({.cpu_cores = 8, .memory_gb = 30}).with(ts::Accelerator::t4, 2)",
]

JOB = """
ts::Job make_job() {
    using namespace std::chrono_literals;
    return ts::job(ts::name("mnist"), shape0, ts::image("example.com/team/trainer:1"),
                   ts::command("/app/train", "--epochs", "3"), ts::env("MODE", "fast"),
                   ts::label("team", "vision"), ts::timeout(2h));
}
"""


def launcher(shapes: int) -> str:
    """A source file with that many different two-pool shapes, a tenth of them with a model, and a job."""
    lines = ["#include <trainspec/spec.hpp>", "namespace ts = trainspec;"]
    pairs = ((workers, machine) for workers in itertools.count(1) for machine in MACHINES)
    for index, (workers, machine) in enumerate(itertools.islice(pairs, shapes)):
        shape = f"ts::Cluster{{}}.chief({machine}).workers({workers}, {machine})"
        if index % 10 == index // 10 % 10:  # One in ten, on each of the machines in turn.
            shape += ".model({.parameters = 1e9, .sharding = ts::Sharding::optimizer})"
        lines.append(f"[[maybe_unused]] constexpr auto shape{index} = ts::checked<{shape}>;")
    return "\n".join(lines) + JOB


def compiling(compiler: str, name: str, text: str) -> Words:
    Path(name).write_text(text)
    return [compiler, "-std=c++20", f"-I{ROOT}/include", "-c", name, "-o", os.devnull]


def by_processor(ours: Words, theirs: Words, pairs: int) -> Comparison:
    return compare(lambda: run(ours).processor_seconds, lambda: run(theirs).processor_seconds, pairs)


def shapes(_: Setting) -> Iterator[Row]:
    for name, compiler in COMPILERS.items():
        fmt = compiling(compiler, "fmt.cpp", "#include <fmt/format.h>\n")
        few = compiling(compiler, "few.cpp", launcher(100))
        many = compiling(compiler, "many.cpp", launcher(1000))
        yield Row(f"Compile 100 shapes and a job, {name}", "`fmt/format.h`", by_processor(few, fmt, 21), 1.2)
        yield Row(f"Compile 1,000 shapes, {name}", "100 shapes", by_processor(many, few, 7), 2.5)
        memory = compare(lambda: peak_megabytes(many), lambda: peak_megabytes(few), 1)
        yield Row("The same, in memory", "100 shapes", memory, 2.5, "MB")


def clouds(_: Setting) -> Iterator[Row]:
    """A third of the shapes are checked for each cloud. One in ten of the machines is asked for by its GPUs."""
    own = {
        "vertex": MACHINES[:9],
        "sagemaker": [
            f'ts::machine("ml.{name}xlarge")'
            for name in "g5.12 p4d.24 g4dn. m5.4 c6i.8 p5.48 g6e.2 r5.2 trn1.32".split()
        ],
        "azure_ml": [
            f'ts::machine("Standard_{name}")'
            for name in "ND96asr_v4 NC4as_T4_v3 D4s_v3 ND96isr_H100_v5 NC24ads_A100_v4 F8s_v2 NC64as_T4_v3 E8s_v3 ND40rs_v2".split()
        ],
    }
    lines = ["#include <trainspec/sites.hpp>", "namespace ts = trainspec;"]
    for index, (site, machines) in zip(range(100), itertools.cycle(own.items())):
        machine = [*machines, "ts::gpus(ts::Accelerator::a100, 8)"][index % 10]
        shape = f"ts::Cluster{{}}.chief({machine}).workers({index + 1}, {machine})"
        lines.append(f"[[maybe_unused]] constexpr auto shape{index} = ts::checked<{shape}, ts::sites::{site}>;")
    for name, compiler in COMPILERS.items():
        fmt = compiling(compiler, "fmt.cpp", "#include <fmt/format.h>\n")
        ours = compiling(compiler, "clouds.cpp", "\n".join(lines) + JOB)
        yield Row(
            f"Compile 100 shapes for three clouds and a job, {name}", "`fmt/format.h`", by_processor(ours, fmt, 21), 1.5
        )


def rebuild(setting: Setting) -> Iterator[Row]:
    for name, compiler in COMPILERS.items():
        json = compiling(compiler, "json.cpp", "#include <nlohmann/json.hpp>\n")
        inputs = [ROOT / "examples/first/launch.cpp", setting.build / "libtrainspec_main.a"]
        ours: Words = [compiler, "-std=c++20", f"-I{ROOT}/include", "-DTRAINSPEC_COMPILED", *inputs, *LIBRARIES]
        yield Row(f"Compile and link a launcher, {name}", "`nlohmann/json.hpp`", by_processor(ours, json, 7), 0.7)


def first_build(_: Setting) -> Iterator[Row]:
    """With two cores in full use, the time on the clock is half of the processors' time."""
    run(["cmake", "-S", ROOT, "-B", "first", "-G", "Ninja", "-DBUILD_TESTING=OFF"])
    used = run(["cmake", "--build", "first", "--target", "trainspec_main"])
    found = Comparison(used.seconds, used.processor_seconds, used.seconds / used.processor_seconds)
    yield Row("Build `trainspec::main` for the first time", "its processor time", found, 0.6)
