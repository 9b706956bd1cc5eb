#pragma once

#include <string_view>

#include <trainspec/detail/characters.hpp>
#include <trainspec/spec/refuse.hpp>

// What every platform demands of names, labels and variables. Each platform's own rules may demand more.
namespace trainspec::detail::rules {

/// True if every character is a letter, a digit or one of `others`.
constexpr bool is_word(std::string_view text, std::string_view others, bool international = false) {
    for (const char c : text) {
        if (!is_letter(c) && !is_digit(c) && (is_ascii(c) || !international) &&
            others.find(c) == std::string_view::npos)
            return false;
    }
    return true;
}

constexpr bool is_lower_word(std::string_view text, std::string_view others) {
    for (const char c : text) {
        if (is_upper(c)) return false;
    }
    return is_word(text, others);
}

constexpr bool is_number(std::string_view text) {
    for (const char c : text) {
        if (!is_digit(c)) return false;
    }
    return !text.empty();
}

constexpr bool has_control(std::string_view text) {
    for (const char c : text) {
        if (is_control(c)) return true;
    }
    return false;
}

/// No part between dots is empty, or starts or ends with a dash.
constexpr bool has_sound_labels(std::string_view host) {
    char previous = '.';
    for (const char c : host) {
        if ((previous == '.' && (c == '.' || c == '-')) || (previous == '-' && c == '.')) return false;
        previous = c;
    }
    return previous != '.' && previous != '-';
}

constexpr void job_name(std::string_view text) {
    if (text.empty()) {
        refuse("[name] a name has 1 to 128 characters, not 0; leave the option out to get a generated one");
    }
    if (count_characters(text) > 128) refuse("[name] a name has 1 to 128 characters; shorten it", text);
    if (has_control(text)) refuse("[name] a name is one line of printable text; drop the control character", text);
}

constexpr void label_key(std::string_view text) {
    const std::string_view name = text.substr(text.find('/') + 1);  // Kubernetes allows a prefix.
    if (name.empty() || count_characters(name) > 63 || text.size() - name.size() > 254) {
        refuse("[label-key] a label key has 1 to 63 characters, after any prefix/; change its length", text);
    }
    if (!is_word(name, "_-.", true) || !is_word(text, "_-./", true)) {
        refuse("[label-key] a label key has letters, digits and _ - . only; put _ for anything else", text);
    }
}

constexpr void label_value(std::string_view text) {
    if (count_characters(text) > 63) refuse("[label-value] a label value has at most 63 characters; shorten it", text);
    if (!is_word(text, "_-.", true)) {
        refuse("[label-value] a label value has letters, digits and _ - . only; put _ for anything else", text);
    }
}

// The text is left out of these complaints: a value pasted by mistake where its name belongs may be a secret.
constexpr void variable_name(std::string_view text) {
    if (text.empty() || is_digit(text[0])) {
        refuse("[env-name] a variable name starts with a letter or _; put one first");
    }
    if (!is_word(text, "_")) {
        refuse("[env-name] a variable name has letters, digits and _ only; put _ for anything else");
    }
}

constexpr void dataset_name(std::string_view text) {
    if (text.empty() || !is_lower_word(text, "_-")) {
        refuse("[dataset-name] a dataset name has lower-case letters, digits, _ and - only; put _ for anything else",
               text);
    }
}

constexpr void file_path(std::string_view text) {
    if (text.empty() || has_control(text)) {
        refuse("[path] a path is one line of printable text, and is not empty", text);
    }
}

constexpr void revision(std::string_view text) {
    if (text.empty() || text[0] == '-' || has_control(text)) {
        refuse("[commit] a commit is given as git takes it; write a hash, a branch, a tag or HEAD", text);
    }
}

/// `2.19.1`, `2.3.0-rc0` or `2.4.0-dev20200801`.
constexpr void tensorflow_version(std::string_view text) {
    std::size_t at = 0;
    for (int part = 0; part != 3; ++part) {
        const std::size_t start = at;
        while (at < text.size() && is_digit(text[at])) ++at;
        const bool ends_well = part == 2 ? is_lower_word(text.substr(at), "-.") : at < text.size() && text[at] == '.';
        if (at == start || at - start > 4 || !ends_well) {
            refuse("[tensorflow-version] a version has three numbers; write it like 2.19.1 or 2.3.0-rc0", text);
        }
        ++at;
    }
}

}  // namespace trainspec::detail::rules
