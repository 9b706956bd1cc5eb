#!/usr/bin/env python3
"""Writes the rows of the catalog's tables from the clouds' CSV files: catalog.py [--check] [SHARED_FOLDER].

It replaces what stands between a table's braces, and the dates of the prices. With --check it prints a diff, changes
nothing, and fails if there is one.
"""

import argparse
import csv
import difflib
import re
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
Row = dict[str, str]
Cells = list[str]

# The accelerators whose enumerators are not simply their names in lower case.
ENUMERATORS = {
    "h100_80gb": "h100",
    "h100_mega_80gb": "h100_mega",
    "h200_141gb": "h200",
    "rtx_pro_server_6000": "rtx_pro_6000",
    "h100_nvl": "h100",
}
# The memory in GB that a cloud's GPUs of one name have, unless a machine's row says otherwise.
USUAL_MEMORY = {"v100": 16, "h100": 80}


def quoted(text: str) -> str:
    return f'"{text}"'


def enumerator(name: str) -> str:
    plain = re.sub(r"[ -]", "_", name.lower().removeprefix("nvidia_").removeprefix("tesla_"))
    return ENUMERATORS.get(plain, plain)


def machine(
    name: str, cores: str, memory: str, gpu: str = "", count: str = "", arch: str = "", each_gb: int = 0
) -> Cells:
    cells = [quoted(name), cores or "0", memory or "0"]
    is_unusual = each_gb not in (0, USUAL_MEMORY.get(gpu, each_gb))
    if gpu or arch == "arm64":
        cells += [f"Accelerator::{gpu or 'none'}", count or "0"]
    if arch == "arm64" or is_unusual:
        cells.append(f"Architecture::{arch}")
    return cells + (['0, "", 0, "", ""', str(each_gb)] if is_unusual else [])


def aligned(rows: list[Cells]) -> str:
    """Each cell but a row's last is padded to its column's width."""
    widths = [max(len(row[at]) for row in rows if len(row) > at + 1) for at in range(max(map(len, rows)) - 1)]
    return "".join(
        "    {" + "".join(f"{cell},".ljust(width + 2) for cell, width in zip(row[:-1], widths)) + row[-1] + "},\n"
        for row in rows
    )


class Catalog:
    def __init__(self, shared: Path) -> None:
        self.shared = shared
        self.texts: dict[Path, str] = {}

    def read(self, name: str) -> list[Row]:
        with (self.shared / name).open(newline="", encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    def replace(self, header: str, pattern: str, text: str) -> None:
        """Puts the text in place of the pattern's group."""
        path = ROOT / "include/trainspec" / header
        old = self.texts.get(path) or path.read_text()
        found = re.search(pattern, old, re.DOTALL)
        if not found:
            sys.exit(f"{path} has nothing like {pattern}")
        self.texts[path] = old[: found.start(1)] + text + old[found.end(1) :]

    def table(self, header: str, name: str, rows: list[Cells]) -> None:
        self.replace(header, rf" {name}\[\] = {{\n(.*?)}};\n", aligned(rows))

    def prices(self, cloud: str, source: list[Row], rows: list[Cells]) -> None:
        self.table(f"cloud/{cloud}/catalog.hpp", "prices", rows)
        self.replace(f"cloud/{cloud}/catalog.hpp", r'price_date = "(.*?)"', min(row["as_of"] for row in source))


def google_price(row: Row) -> Cells:
    name = row["name"] if row["kind"] in ("machine", "disk") else enumerator(row["name"])
    # n4-highmem-2 stands as published, but looks like a misprint.
    basis = "published" if row["source"] == "pricing" and name != "n4-highmem-2" else "inferred"
    chips = [str(int(row["per"].split()[0]) // 2)] if row["per"].endswith("cores") else []
    return [
        quoted(name),
        row["usd_per_hour"],
        *([f"PriceBasis::{basis}"] if chips or basis == "inferred" else []),
        *chips,
    ]


def google(catalog: Catalog) -> None:
    header = "cloud/google/catalog.hpp"
    pairs = catalog.read("google/vertex_accelerators.csv")
    built_in = {row["machine_type"]: row for row in pairs if not row["machine_type"].startswith("n1-")}
    tpu_hosts = {row["vertex_machine_type"] for row in catalog.read("google/tpus.csv")}
    machines = catalog.read("google/vertex_machines.csv")

    def cells(row: Row) -> Cells:
        gpu = built_in.get(row["machine_type"], {})
        kind, count = enumerator(gpu.get("accelerator_type", "")), gpu.get("allowed_counts", "")
        return machine(row["machine_type"], row["vcpus"], row["memory_gb"], kind, count, row["arch"])

    catalog.table(header, "machines", [cells(row) for row in machines if row["machine_type"] not in tpu_hosts])
    hosts = [
        machine(row["machine_type"], row["vcpus"], row["memory_gb"])
        for row in machines
        if row["machine_type"] in tpu_hosts
    ]
    catalog.table(header, "tpu_hosts", hosts)
    attachments = [
        [
            quoted(row["machine_type"]),
            f"Accelerator::{enumerator(row['accelerator_type'])}",
            f"counts({row['allowed_counts'].replace(';', ', ')})",
        ]
        for row in pairs
        if row["machine_type"].startswith("n1-")
    ]
    catalog.table(header, "attachments", attachments)
    prices = catalog.read("google/prices.csv")
    catalog.prices("google", prices, [google_price(row) for row in prices])


def set_of(names: list[str]) -> str:
    return f"set_of({', '.join(names)})"


def google_places(catalog: Catalog) -> None:
    regions = []
    for row in catalog.read("google/vertex_regions.csv"):
        names = [enumerator(name) for name in row["accelerators"].split(";") if name]
        pods = [name.removesuffix("_pod") for name in names if name.endswith("_pod")]
        sets = [set_of(group) for group in ([name for name in names if not name.endswith("_pod")], pods) if group]
        if (
            row["region"] == "asia-south2"
        ):  # Google lists its GPUs, but does not name it among the regions for training.
            sets += ["{}", "Training::unverified"]
        regions.append([quoted(row["region"]), ", ".join(sets)] if sets else [quoted(row["region"])])
    catalog.table("cloud/google/catalog.hpp", "regions", regions)
    slices = [
        [
            quoted(row["slice_name"]),
            f"Accelerator::tpu_{row['generation']}",
            row["chips"],
            row["cores"],
            row["hosts"],
            quoted(row["topology"]),
            *([quoted(row["vertex_machine_type"])] if row["vertex_machine_type"] else []),
        ]
        for row in catalog.read("google/tpus.csv")
    ]
    catalog.table("spec/catalog.hpp", "tpu_slices", slices)


def aws(catalog: Catalog) -> None:
    header = "cloud/aws/catalog.hpp"
    types = [row for row in catalog.read("aws/instances.csv") if row["sagemaker_type"]]

    def cells(row: Row) -> Cells:
        gpu, each_gb = enumerator(row["accelerator"]), int(row["accelerator_memory_mib"] or 0) // 1024
        gpu = "a100_80gb" if (gpu, each_gb) == ("a100", 80) else "gb200" if "gb200" in row["ec2_type"] else gpu
        return machine(
            row["sagemaker_type"], row["vcpus"], row["memory_gib"], gpu, row["accelerator_count"], row["arch"], each_gb
        )

    catalog.table(header, "instances", [cells(row) for row in types])
    devices = [[quoted(row["sagemaker_type"]), row["local_nvme_gb"], row["efa_interfaces"]] for row in types]
    catalog.table(header, "devices", [row for row in devices if row[1:] != ["0", "0"]])
    prices = {row["ec2_type"]: row for row in catalog.read("aws/ec2_prices.csv") if row["ec2_usd_per_hour"]}
    priced = [(row["sagemaker_type"], prices[row["ec2_type"]]) for row in types if row["ec2_type"] in prices]
    rows = [[quoted(name), price["ec2_usd_per_hour"], "PriceBasis::inferred"] for name, price in priced]
    catalog.prices("aws", [price for _, price in priced], rows)

    where = {row["ec2_type"]: row["ec2_regions"].split(";") for row in catalog.read("aws/ec2_offerings.csv")}
    regions = ""
    for region in catalog.read("aws/regions.csv"):
        there = sorted(
            {
                cells(row)[3].removeprefix("Accelerator::")
                for row in types
                if row["accelerator"] and region["region"] in where[row["ec2_type"]]
            }
        )
        offered = [set_of(there)] if there else [] if region["ec2_listing_known"] == "yes" else ["catalog::anything"]
        line = "{" + ", ".join([quoted(region["region"]), *offered]) + "},"
        regions += (
            textwrap.fill(line, 120, initial_indent=" " * 4, subsequent_indent=" " * 8, break_on_hyphens=False) + "\n"
        )
    catalog.replace("cloud/aws/catalog.hpp", r" regions\[\] = {\n(.*?)};\n", regions)


def azure(catalog: Catalog) -> None:
    header = "cloud/azure/catalog.hpp"
    sizes = catalog.read("azure/sizes.csv")
    # A size that has been retired only in the last months may still be had, so it is only warned of.
    gone = [row for row in sizes if row["retired"] == "yes" and row["end_of_life"] < "2026"]
    offered = sorted((row for row in sizes if row not in gone), key=lambda row: row["on_azure_ml"] != "listed")

    def cells(row: Row) -> Cells:
        gpu, count, each_gb = enumerator(row["accelerator"]), row["accelerator_count"], row["accelerator_memory_gb"]
        if "/" in count:
            return [
                *machine(row["size"], row["vcpus"], row["memory_gib"], "gpu", "1"),
                "Architecture::x86_64",
                '0, "", 0, "", ""',
                each_gb,
            ]
        gpu = "a100_80gb" if (gpu, each_gb) == ("a100", "80") else gpu
        return machine(row["size"], row["vcpus"], row["memory_gib"], gpu, count or "8", row["arch"], int(each_gb or 0))

    catalog.table(header, "sizes", [cells(row) for row in offered])
    listed = sum(row["on_azure_ml"] == "listed" for row in offered)
    catalog.replace(header, r"listed_sizes = (\d+)", str(listed))
    retired = [["{" + ", ".join(cells(row)) + "}", quoted(row["end_of_life"])] for row in gone]
    catalog.table(header, "retired_sizes", retired)
    ends = [[quoted(row["size"]), quoted(row["end_of_life"])] for row in offered if row["end_of_life"]]
    catalog.table(header, "size_ends", ends)
    prices = catalog.read("azure/prices.csv")
    catalog.prices(
        "azure", prices, [[quoted(row["size"]), row["usd_per_hour"], "PriceBasis::inferred"] for row in prices]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "shared", type=Path, nargs="?", default=ROOT.parent / "shared", help="the folder with the tables"
    )
    parser.add_argument("--check", action="store_true", help="only show what would change")
    options = parser.parse_args()
    catalog = Catalog(options.shared)
    for cloud in (google, google_places, aws, azure):
        cloud(catalog)

    changed = {path: text for path, text in catalog.texts.items() if text != path.read_text()}
    for path, text in changed.items():
        name = str(path.relative_to(ROOT))
        sys.stdout.writelines(
            difflib.unified_diff(path.read_text().splitlines(True), text.splitlines(True), name, name, n=0)
        )
        if not options.check:
            path.write_text(text)
    return 1 if options.check and changed else 0


if __name__ == "__main__":
    sys.exit(main())
