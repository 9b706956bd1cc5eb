"""What the contributing page promises of the tree."""

import ast
import graphlib
import re
import subprocess
import sys

from harness import ROOT

sys.path.append(str(ROOT / "tests/compile_fail"))
from cases import GROUPS  # noqa: E402

INCLUDE = ROOT / "include/trainspec"
LAYERS = [
    ["detail"],
    ["spec"],
    ["sizing"],
    ["cloud"],
    ["task"],
    ["workspace", "format"],
    ["cloud/google", "cloud/aws", "cloud/azure"],
    ["engine"],
    ["platform"],
    ["cli", "run"],
]
LEVEL = {folder: level for level, folders in enumerate(LAYERS) for folder in folders}
RULE = re.compile(
    r'(?:(error|warning)[(,]|missing\(|InvalidSpec\{)\s*"([a-z0-9-]+)",?|"\(?\[([a-z0-9-]+)\] '
    r'|"(syntax|placeholder-syntax|key-doubled|file-[a-z]+)",\s'
)
OWNED = re.compile(r"cloud/\w+(?=/)|platform/(?!local/)\w+(?=/)")
PROVIDERS_WORDS = (
    r"google|vertex|gcloud|gke|gcs|\bgs\b|cloud.build|secret.manager|ai.platform|n1-|aws|sagemaker|\bs3\b|azure"
)
PLATFORMS_WORDS = r"slurm|sbatch|squeue|kubernetes|kubectl"


def rules_in(paths):
    return {
        (named or bracketed or of_file, kind or "error")
        for path in paths
        for kind, named, bracketed, of_file in RULE.findall(path.read_text())
    }


def ids_in(paths, only=None):
    return {rule for rule, kind in rules_in(paths) if only in (None, kind)}


def headers_of(public):
    names = re.findall(r"trainspec/(\S+\.hpp)", included_by(public).replace(f"{ROOT}/include/", ""))
    return [INCLUDE / name for name in names]


def included_by(header, *flags):
    words = ["g++", "-std=c++20", *flags, f"-I{ROOT}/include", "-M", "-x", "c++", INCLUDE / header]
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def layer_of(path):
    return max((folder for folder in LEVEL if str(path).startswith(folder + "/")), key=len)


def inner_headers():
    """Those in run/ are public, as those at the top are."""
    return [header for header in INCLUDE.glob("*/**/*.hpp") if header.parent.name != "run"]


def test_includes_point_one_way():
    for header in inner_headers():
        own = layer_of(header.relative_to(INCLUDE))
        for other in map(layer_of, re.findall(r"#include <trainspec/(\w+/.*)>", header.read_text())):
            assert other == own or LEVEL[other] < LEVEL[own], f"{header} includes {other}/"


def test_platform_has_no_loose_file():
    assert all(entry.is_dir() for entry in (INCLUDE / "platform").iterdir())


def owner_of(path):
    """The folder of a provider or of a platform other than the local one. Anything else is neutral, and has none."""
    found = OWNED.match(str(path))
    return found and found[0]


def code_of(header):
    """Its names and its texts. A comment may still say whose convention the code follows."""
    return re.sub(r'("(?:\\.|[^"\\\n])*")|//.*', lambda found: found[1] or "", header.read_text())


def test_a_folder_includes_no_other_platform_and_only_its_own_cloud():
    clouds = {
        "platform/vertex": "cloud/google",
        "platform/ai_platform": "cloud/google",
        "platform/sagemaker": "cloud/aws",
        "platform/azure_ml": "cloud/azure",
    }
    for header in inner_headers():
        own = owner_of(header.relative_to(INCLUDE))
        others = set(map(owner_of, re.findall(r"#include <trainspec/(.*)>", header.read_text())))
        assert others <= {None, own, clouds.get(own)} and "trainspec/list.hpp" not in header.read_text(), header


def test_neutral_folders_name_no_provider_and_no_platform():
    for header in inner_headers():
        path = header.relative_to(INCLUDE)
        # A file of another tool is named whichever platforms the program includes.
        if owner_of(path) or path.name == "other_files.hpp":
            continue
        # Builder::cloud_build is a released name. task/ reads the variables of launchers, whoever has started them.
        code = (
            code_of(header)
            .replace("cloud_build", "")
            .replace('"azure"', "" if path.name == "job_records.hpp" else "azure")
        )
        # A project may hold these scripts and keys, whichever platforms the program includes.
        if path.parts[0] == "workspace":
            code = re.sub(r" \.(sbatch|slurm)\b|/\.(aws|azure|config/gcloud)/", "", code)
        words = PROVIDERS_WORDS if path.parts[0] == "task" else f"{PROVIDERS_WORDS}|{PLATFORMS_WORDS}"
        assert re.findall(words, code, re.IGNORECASE) == [], header
        assert re.findall(r"[=!]= on::|\bon::\w+(?:\.name)? [=!]=", code) == [], header


def test_every_described_option_is_in_its_owners_group():
    for header in INCLUDE.rglob("*options.hpp"):
        grouped = re.findall(r"\w+", "".join(re.findall(r"list_of<OptionInfo,([^>]*)>", header.read_text())))
        assert sorted(re.findall(r"constexpr Described<[^>]*> (\w+)", header.read_text())) == sorted(grouped), header


def test_no_headers_include_each_other():
    includes = {
        str(header.relative_to(INCLUDE)): re.findall(r"(?m)^#include <trainspec/(.*\.hpp)>", header.read_text())
        for header in INCLUDE.rglob("*.hpp")
    }
    assert set(graphlib.TopologicalSorter(includes).static_order()) == set(includes)


def test_light_headers_stay_light():
    assert not re.search(r"fmt/|nlohmann|curl|/filesystem|/regex|boost/hana\.hpp", included_by("check.hpp"))
    assert not re.search(
        r"curl|/yaml\.h", "".join(map(included_by, ["json.hpp", "vertex.hpp", "sagemaker.hpp", "azure_ml.hpp"]))
    )
    assert not re.search(r"aws/catalog|azure/", included_by("spec.hpp"))
    assert "trainspec/sizing" not in included_by("check.hpp")
    assert not re.search(r"/yaml\.h|CLI", included_by("run.hpp"))
    assert not re.search(r"curl", included_by("task.hpp"))


def test_with_the_compiled_library_the_public_headers_only_declare():
    for header in ("run.hpp", "main.hpp", "defaults.hpp", "slurm.hpp"):
        assert not re.search(
            r"fmt/|nlohmann|curl|CLI|/client\.hpp", included_by(header, "-DTRAINSPEC_COMPILED")
        ), header
    for header in ("sweep.hpp", "fit.hpp", "vertex.hpp"):
        assert not re.search(r"curl|/client\.hpp|/render\.hpp", included_by(header, "-DTRAINSPEC_COMPILED")), header
    assert not re.search(r"fmt/|nlohmann|boost", included_by("trainer.hpp", "-DTRAINSPEC_COMPILED_TRAINER"))


def test_the_portable_headers_make_no_call_of_linux():
    names = "check args json vertex sagemaker azure_ml slurm kubernetes ai_platform dockerfile".split()
    for header in set(
        re.findall(
            r"trainspec/(\S+\.hpp)",
            "".join(included_by(f"{name}.hpp") for name in names).replace(f"{ROOT}/include/", ""),
        )
    ):
        # The C library declares these calls of POSIX in the standard's own <ctime>.
        not_portable = r"(?m)^#include <(?!fmt/).*\.h>|detail/linux|\b(gmtime_r|localtime_r|strptime|timegm)\("
        assert not re.search(not_portable, (INCLUDE / header).read_text()), header


def test_the_calls_that_only_linux_has_are_in_one_header():
    calls = r'::(prctl|pipe2|memfd_create|execvpe|secure_getenv|syscall)\(|SOCK_CLOEXEC|[ ({]"/proc(/self|/?")'
    found = [header.name for header in INCLUDE.rglob("*.hpp") if re.search(calls, code_of(header))]
    assert found == ["linux_calls.hpp"]


def test_the_rules_page_lists_every_rule_and_no_other():
    listed = re.findall(r"(?m)^\| `([a-z0-9-]+)` †? ?\|", (ROOT / "docs/reference/rules.md").read_text())
    assert sorted(listed) == sorted(ids_in(INCLUDE.rglob("*.hpp")))


def rows_of_the_rules_page():
    """Each rule's section and its cells."""
    for section in (ROOT / "docs/reference/rules.md").read_text().split("\n## ")[1:]:
        for rule, rest in re.findall(r"(?m)^\| `([a-z0-9-]+)` ?(.*) \|$", section):
            yield rule, section.splitlines()[0], rest


def test_the_rules_page_shows_which_rules_the_compiler_applies():
    compiled = ("The shape", "Options and literals", "The whole job")
    listed = {rule for rule, section, _ in rows_of_the_rules_page() if section in compiled}
    assert listed == ids_in(headers_of("check.hpp") + headers_of("sizing.hpp"))


def test_every_warning_can_be_waived_and_the_rules_page_marks_the_errors_that_can():
    waivable = dict(re.findall(r'\{"([a-z-]+)"(, true)?\}', (INCLUDE / "list.hpp").read_text()))
    warnings = ids_in(INCLUDE.rglob("*.hpp"), "warning") - {"online-unchecked", "online-location"}
    assert {rule for rule, covers_errors in waivable.items() if not covers_errors} == warnings
    marked = {rule for rule, _, rest in rows_of_the_rules_page() if rest.startswith("†")}
    assert {rule for rule, covers_errors in waivable.items() if covers_errors} == marked


def test_every_rule_that_stops_a_build_has_a_must_not_compile_case():
    # A compiler does not demand what flags may supply, and 100,000 characters of arguments are past its limits.
    left_to_run_time = {"image-missing", "field-missing", "vertex-args"}
    cases = {case[0] for _, cases in GROUPS.values() for case in cases}
    assert ids_in(headers_of("check.hpp") + headers_of("sizing.hpp"), "error") - cases == left_to_run_time
    asserted = {
        rule
        for path in INCLUDE.rglob("*.hpp")
        for rule in re.findall(r'static_assert\([^;]*?"\[([a-z-]+)\] ', path.read_text())
    }
    assert asserted <= {case[0] for _, cases in GROUPS.values() for case in cases}


def rules_expected_in_python(code):
    """Those in a test's own text as `[rule]`, and those in the column `rule` of its table of cases."""
    found = set()
    for test in ast.parse(code).body:
        if not isinstance(test, ast.FunctionDef) or not test.name.startswith("test_"):
            continue
        texts = [
            node.value for node in ast.walk(test) if isinstance(node, ast.Constant) and isinstance(node.value, str)
        ]
        found |= {
            rule for text in texts if text != ast.get_docstring(test) for rule in re.findall(r"\[([a-z0-9-]+)\]", text)
        }
        for table in test.decorator_list:
            if ast.unparse(table).startswith("pytest.mark.parametrize") and "rule" in (
                names := table.args[0].value.split(", ")
            ):
                rows = [row.elts for row in getattr(table.args[1], "elts", []) if isinstance(row, ast.Tuple)]
                found |= {row[names.index("rule")].value for row in rows}
    return found


def rules_expected_in_cpp(code):
    return {
        rule
        for rule in re.findall(
            r'(?:"\[|\bhas\("|\bwarns\("|==\s+std::vector<std::string>\{")([a-z0-9-]+)["\]]',
            re.sub(r"(?m)^ *//.*", "", code),
        )
    }


def test_a_stray_word_is_no_test_of_a_rule():
    code = '''
WORDS = ["[a]"]
@pytest.mark.parametrize("word, rule", [("b", "c")])
def test_it(word, rule):
    """[d]"""
    assert job["e"] == ["f"] and "[g] is wrong" in said  # [h]
'''
    assert rules_expected_in_python(code) == {"c", "g"}
    assert rules_expected_in_cpp('// "[a]"\nCHECK(json["b"] == "c" && report.has("d") && said == "[e] no");') == {
        "d",
        "e",
    }


def test_every_rule_is_expected_by_a_test():
    expected = {case[0] for _, cases in GROUPS.values() for case in cases}
    for path in (ROOT / "tests").glob("*/test_*.py"):
        expected |= rules_expected_in_python(path.read_text()) if path.parent.name != "project" else set()
    for path in (ROOT / "tests").rglob("*.cpp"):
        expected |= rules_expected_in_cpp(path.read_text())
    assert ids_in(INCLUDE.rglob("*.hpp")) - expected == set()


def test_a_header_that_calls_join_includes_it_for_newer_releases_of_fmt():
    users = {header: text for header in INCLUDE.rglob("*.hpp") if "fmt::join(" in (text := header.read_text())}
    assert len(users) > 10
    assert [header for header, text in users.items() if not re.search(r"<(\S+/join\.hpp|fmt/ranges\.h)>", text)] == []
