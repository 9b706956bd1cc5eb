#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <trainspec/task/argument_structs.hpp>

namespace trainspec::detail {

/// One field of one struct, with its type erased, so that the parser is compiled once.
struct Field {
    std::string name;
    std::string kind;
    std::string_view help;
    bool is_bool = false;
    bool is_optional = false;
    std::function<std::optional<std::string>()> word;  ///< Nothing for an empty optional.
    std::function<bool(std::string_view)> read_word;
    std::function<Json()> json;
    std::function<void(const JsonReader&)> read_json;
    std::function<void()> clear;
};

template <class Member>
Field make_field(const std::string& name, Member& member) {
    using Value = typename Held<Member>::Type;
    Field field;
    field.name = name;
    field.kind = Codec<Value>::kind();
    field.is_bool = std::is_same_v<Value, bool>;
    field.is_optional = Held<Member>::is_optional;
    field.word = [&member]() -> std::optional<std::string> {
        const Value* value = Held<Member>::in(member);
        if (value == nullptr) return std::nullopt;
        return Codec<Value>::to_word(*value);
    };
    field.read_word = [&member](std::string_view word) {
        const std::optional<Value> value = Codec<Value>::from_word(word);
        if (value) member = *value;
        return value.has_value();
    };
    field.json = [&member] {
        const Value* value = Held<Member>::in(member);
        return value == nullptr ? Json() : Codec<Value>::to_json(*value);
    };
    field.read_json = [&member](const JsonReader& json) { member = Codec<Value>::from_json(json); };
    field.clear = [&member] { member = Member{}; };
    return field;
}

template <class T>
void add_fields(T& arguments, const std::string& outer, std::vector<Field>& fields) {
    boost::hana::for_each(boost::hana::accessors<T>(), [&](const auto& accessor) {
        const std::string name = outer + boost::hana::first(accessor).c_str();
        auto& member = boost::hana::second(accessor)(arguments);
        if constexpr (ArgumentStruct<std::remove_cvref_t<decltype(member)>>) {
            add_fields(member, name + '.', fields);
        } else {
            fields.push_back(make_field(name, member));
        }
    });
    if constexpr (HasHelp<T>) {
        static_assert(help_names_fields<T>(),
                      "[argument-help] help names a field that the struct does not have; correct its spelling");
        for (Field& field : fields) {
            for (const FieldHelp& entry : T::help)
                field.help = outer + std::string{entry.field} == field.name ? entry.text : field.help;
        }
    }
}

/// The fields refer to `arguments`. Those of a struct within it have a dot in their names.
template <ArgumentStruct T>
std::vector<Field> fields_of(T& arguments) {
    // Raised here, and not for each field, so that the error does not come through ten frames of Hana.
    constexpr Message unsupported = unsupported_field<T>();
    static_cast<void>(sizeof *verdict<unsupported>());
    check_description(arguments, member_positions<T>());
    std::vector<Field> fields;
    if constexpr (unsupported.size == 0) add_fields(arguments, "", fields);
    return fields;
}

}  // namespace trainspec::detail

namespace trainspec {
namespace detail {

/// A dash in a flag stands for an underscore.
inline const Field* find_field(const std::vector<Field>& fields, std::string name) {
    std::replace(name.begin(), name.end(), '-', '_');
    const auto found =
        std::find_if(fields.begin(), fields.end(), [&name](const Field& field) { return field.name == name; });
    return found == fields.end() ? nullptr : &*found;
}

inline std::vector<std::string_view> names_of(const std::vector<Field>& fields) {
    std::vector<std::string_view> names;
    names.reserve(fields.size());
    for (const Field& field : fields) names.emplace_back(field.name);
    return names;
}

/// `--no-x` makes a flag false, or an optional empty.
inline void read_negation(const std::vector<Field>& fields, const std::string& name, bool has_value) {
    const Field* field =
        name.starts_with("no-") || name.starts_with("no_") ? find_field(fields, name.substr(3)) : nullptr;
    if (field == nullptr || has_value || !(field->is_bool || field->is_optional)) {
        throw FormatError{"there is no flag --" + name + hint(name, names_of(fields))};
    }
    field->clear();
}

[[noreturn]] inline void refuse_value(const Field& field, const std::string& name, const std::string& value) {
    throw FormatError{"--" + name + " takes " + field.kind +
                      (field.kind.find('|') == std::string::npos ? " in its type's range" : "") + ", not '" + value +
                      "'"};
}

/// Returns false if it met `--help`. A flag that is given twice keeps its last value, so that a tuner can append.
inline bool read_words(const std::vector<Field>& fields, const std::vector<std::string>& words) {
    for (auto word = words.begin(); word != words.end(); ++word) {
        if (*word == "--help" || *word == "-h") return false;
        if (!word->starts_with("--")) {
            throw FormatError{"'" + *word + "' is not a flag; write --NAME=VALUE or --NAME VALUE"};
        }
        const std::size_t equals = word->find('=');
        const std::string name = word->substr(0, equals).substr(2);
        const Field* field = find_field(fields, name);
        if (field == nullptr) {
            read_negation(fields, name, equals != std::string::npos);
            continue;
        }
        const bool value_follows =
            word + 1 != words.end() && !word[1].starts_with("--") && !(field->is_bool && word[1] == "-h");
        if (equals == std::string::npos && !value_follows && !field->is_bool) {
            throw FormatError{"--" + name + " needs a value"};
        }
        const std::string value = equals != std::string::npos ? word->substr(equals + 1)
                                  : value_follows             ? *++word
                                                              : "true";
        if (!field->read_word(value)) refuse_value(*field, name, value);
    }
    return true;
}

/// A struct within the struct is an object within the object. Its fields may also be keys with a dot, as in a sweep.
inline void read_object(const std::vector<Field>& fields, const JsonReader& json, const std::string& outer = "") {
    std::vector<std::string_view> keys;
    for (const Field& field : fields) {
        if (!field.name.starts_with(outer)) continue;
        const std::string_view rest = std::string_view{field.name}.substr(outer.size());
        keys.insert(keys.end(), {rest, rest.substr(0, rest.find('.'))});
    }
    json.allow_only(keys);
    for (const auto& [name, value] : json.members()) {
        if (const Field* field = find_field(fields, outer + name)) {
            if (value.json().is_null() && field->is_optional) {
                field->clear();
            } else {
                field->read_json(value);
            }
        } else {
            read_object(fields, value, outer + name + '.');
        }
    }
}

inline Json write_object(const std::vector<Field>& fields) {
    Json object = Json::object();
    for (const Field& field : fields) {
        std::string pointer = '/' + field.name;
        std::replace(pointer.begin(), pointer.end(), '.', '/');
        object[Json::json_pointer{pointer}] = field.json();
    }
    return object;
}

inline std::string describe_fields(const std::vector<Field>& fields, std::string_view program) {
    std::string text = "Usage: " + std::string{program} + " [--NAME=VALUE | --NAME VALUE]...\n\n";
    std::size_t width = 0;
    for (const Field& field : fields) width = std::max(width, field.name.size() + field.kind.size());
    for (const Field& field : fields) {
        const std::string fallback = field.word().value_or("unset");
        text += "  --" + field.name + ' ' + field.kind +
                std::string(width - field.name.size() - field.kind.size() + 2, ' ');
        text += std::string{field.help} + (field.help.empty() ? "" : " ") +
                "(default: " + (fallback.empty() ? "empty" : fallback) + ")\n";
    }
    return text;
}

}  // namespace detail

/// A word for every field, `--name=value`, in the struct's order: `trainspec::args(trainspec::to_argv(arguments))`.
template <ArgumentStruct T>
[[nodiscard]] std::vector<std::string> to_argv(T arguments) {
    std::vector<std::string> words;
    for (const detail::Field& field : detail::fields_of(arguments)) {
        const std::optional<std::string> value = field.word();
        words.push_back(value ? "--" + field.name + '=' + *value : "--no-" + field.name);
    }
    return words;
}

/// `arguments` with these words, which do not include the program's name, laid over it. Throws `FormatError`.
template <ArgumentStruct T>
[[nodiscard]] T from_argv(const std::vector<std::string>& words, T arguments = {}) {
    if (!detail::read_words(detail::fields_of(arguments), words)) throw FormatError{"--help is not a field"};
    return arguments;
}

/// An object with a key for every field.
template <ArgumentStruct T>
[[nodiscard]] nlohmann::json args_to_json(T arguments) {
    return detail::write_object(detail::fields_of(arguments));
}

/// `arguments` with the object's keys laid over it. Throws `FormatError`.
template <ArgumentStruct T>
[[nodiscard]] T args_from_json(const nlohmann::json& object, T arguments = {}) {
    detail::read_object(detail::fields_of(arguments), detail::JsonReader{object});
    return arguments;
}

/// The text for `--help`.
template <ArgumentStruct T>
[[nodiscard]] std::string args_help(std::string_view program) {
    T defaults{};
    return detail::describe_fields(detail::fields_of(defaults), program);
}

/// The arguments, or else the status with which `main` should return.
template <ArgumentStruct T>
class ParsedArgs {
public:
    explicit ParsedArgs(T arguments) : arguments_{std::move(arguments)} {}
    explicit ParsedArgs(int exit_status) : exit_status_{exit_status} {}

    explicit operator bool() const { return arguments_.has_value(); }
    const T& operator*() const { return arguments_.value(); }
    const T* operator->() const { return &arguments_.value(); }

    /// 0 after `--help`, and 2 after a mistake.
    [[nodiscard]] int exit_status() const { return exit_status_; }

private:
    std::optional<T> arguments_;
    int exit_status_ = 0;
};

/// Reads `main`'s arguments. It prints the help or the mistake itself, and never exits:
///
///     const auto arguments = trainspec::parse_args<Hyperparameters>(argc, argv);
///     if (!arguments) return arguments.exit_status();
template <ArgumentStruct T>
[[nodiscard]] ParsedArgs<T> parse_args(int argc, const char* const* argv) {
    const std::string program = argc > 0 ? std::filesystem::path{argv[0]}.filename().string() : "";
    try {
        T arguments{};
        if (detail::read_words(detail::fields_of(arguments), {argv + std::min(argc, 1), argv + argc})) {
            return ParsedArgs<T>{std::move(arguments)};
        }
        return ParsedArgs<T>{std::fputs(args_help<T>(program).c_str(), stdout) < 0 ? 1 : 0};
    } catch (const FormatError& error) {
        static_cast<void>(std::fprintf(stderr, "error: %s\nSee %s --help.\n", error.what(), program.c_str()));
        return ParsedArgs<T>{2};
    }
}

}  // namespace trainspec
