#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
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
