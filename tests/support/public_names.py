"""The names that the headers declare outside `detail`. It relies on clang-format's layout."""

import re

from harness import ROOT

DECLARATION = re.compile(
    r"^(?:class|struct|enum class|concept|using) (\w+)(?![\w;])"
    r"|^(?:\[\[nodiscard\]\] |inline |constexpr |consteval )[^=(;{]*?(\w+)(?:\(|\[\]| +=|;|\{)"
)


def public_names():
    """Each as a user writes it after `trainspec::`."""
    names = set()
    for header in (ROOT / "include").rglob("*.hpp"):
        scopes = []
        text = header.read_text().replace("decltype(auto)", "auto")
        text = re.sub(r"namespace detail \{\n.*\n\}\n", "", text)  # So short a one has no last comment.
        for line in re.sub(r">\n    (?=\w+;)", "> ", text).splitlines():
            if opened := re.match(r"(inline )?namespace ([\w:]+) \{$", line):
                scopes.append("" if opened[1] else opened[2])
            elif line.startswith("}  // namespace"):
                scopes.pop()
            elif (
                (found := DECLARATION.match(line)) and "detail" not in "".join(scopes) and "::detail::" not in found[0]
            ):
                names.add("::".join(filter(None, [*scopes, found[1] or found[2]])).removeprefix("trainspec::"))
    return names
