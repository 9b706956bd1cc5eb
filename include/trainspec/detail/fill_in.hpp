#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>

namespace trainspec::detail {

/// The shell code that stands for `@name@` in a script. A user's text must have been quoted.
struct Blank {
    template <class Value>
    Blank(std::string_view name, Value&& value)
        : mark{fmt::format("@{}@", name)}, code{fmt::format("{}", std::forward<Value>(value))} {}

    std::string mark;
    std::string code;
};

/// The text of a .sh file with its blanks filled in. What is put in is never searched for further blanks.
inline std::string fill_in(std::string_view script, std::initializer_list<Blank> blanks) {
    std::string text;
    while (!script.empty()) {
        const auto is_next = [script](const Blank& blank) { return script.starts_with(blank.mark); };
        if (const Blank* const blank = std::find_if(blanks.begin(), blanks.end(), is_next); blank != blanks.end()) {
            text += blank->code;
            script.remove_prefix(blank->mark.size());
        } else {
            const std::string_view plain = script.substr(0, script.find('@', 1));
            text += plain;
            script.remove_prefix(plain.size());
        }
    }
    return text;
}

}  // namespace trainspec::detail
