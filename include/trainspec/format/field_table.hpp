#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/json.hpp>
#include <trainspec/detail/text.hpp>
#include <trainspec/format/diagnostics.hpp>
#include <trainspec/format/document.hpp>

namespace trainspec::detail {

/// What one field of a platform's request may hold.
struct FieldRule {
    enum class Type : unsigned char {
        object,  ///< Only the keys that have rules of their own.
        map,     ///< Any keys. The rule `PATH/#` is for them, and `PATH/*` for the values.
        list,    ///< The rule `PATH/*` is for its items.
        text,
        whole,
        boolean,
        any,  ///< It is not looked into.
    };

    std::string_view path;  ///< A JSON pointer, with `*` for any index or key.
    Type type = Type::any;
    long long least = 0;  ///< This and the next bound a number, or the length of a text, a list or a map.
    long long most = std::numeric_limits<int>::max();
    const char* form = "";  ///< The words that it may be, with spaces between or, beside `is_valid`, a description.
    bool (*is_valid)(std::string_view) = nullptr;
    bool is_required = false;
};

/// Holds a request against the rules of its fields, whether it was read from a file or is about to be sent.
class FieldChecker {
public:
    struct Finding {
        std::string pointer;
        Problem problem;
    };

    /// With `converts_scalars`, the platform's tool takes a number for a text, and the other way round.
    FieldChecker(Table<FieldRule> rules, std::string_view title, bool converts_scalars)
        : rules_{rules}, title_{title}, converts_scalars_{converts_scalars} {}

    [[nodiscard]] std::vector<Finding> check(const Json& request) {
        visit(request, "", {.path = "", .type = Type::object});
        return std::exchange(found_, {});
    }

    /// Reports each finding at its place, and marks its value as one from which nothing follows.
    void check(Document& document, Diagnostics& found) {
        for (const auto& [pointer, problem] : check(document.json)) {
            found.add(problem, document.location(pointer));
            document.invalid.insert(pointer);
        }
    }

private:
    using Type = FieldRule::Type;

    [[nodiscard]] const FieldRule* rule_at(const std::string& path) const {
        const auto* const found =
            std::find_if(rules_.begin(), rules_.end(), [&path](const FieldRule& rule) { return rule.path == path; });
        return found == rules_.end() ? nullptr : found;
    }

    template <class... Parts>
    void error(const char* rule, const std::string& pointer, fmt::format_string<Parts...> format, Parts&&... parts) {
        found_.push_back({pointer,
                          {Severity::error, rule,
                           shown(pointer.substr(1)) + ' ' + fmt::format(format, std::forward<Parts>(parts)...)}});
    }

    void visit(const Json& value, const std::string& pointer, const FieldRule& rule) {
        if (rule.type == Type::any || (value.is_null() && converts_scalars_)) return;
        const bool is_scalar = value.is_string() || (converts_scalars_ && value.is_primitive());
        const std::string text = value.is_string()      ? value.get<std::string>()
                                 : value.is_primitive() ? value.dump()
                                                        : "";
        const std::size_t before = found_.size();
        if (value.is_object() && (rule.type == Type::object || rule.type == Type::map)) {
            if (rule.type == Type::object) return visit_object(value, pointer, rule);
            return visit_items(value, pointer, rule);
        }
        if (value.is_array() && rule.type == Type::list) return visit_items(value, pointer, rule);
        if (rule.type == Type::text && is_scalar) {
            visit_text(text, pointer, rule);
        } else if (const auto number = parse_number<long long>(text);
                   rule.type == Type::whole && number && (value.is_number() || converts_scalars_)) {
            if (*number < rule.least || *number > rule.most)
                error("field-value", pointer, "is from {} to {}, not {}", rule.least, rule.most, *number);
        } else if (rule.type != Type::boolean || !value.is_boolean()) {
            constexpr const char* names[] = {"an object", "an object",      "a list",
                                             "a text",    "a whole number", "true or false"};
            error("field-value", pointer, "must be {}", names[static_cast<int>(rule.type)]);
        }
        // What is wrong with a template is that it has not been filled in.
        if (const std::string_view placeholder = found_.size() == before ? "" : placeholder_in_name(text);
            !placeholder.empty() && !is_capitals(text)) {
            found_.back().problem = {
                Severity::warning, "placeholder",
                shown(placeholder) +
                    " looks like a placeholder, and nothing will fill it in; do that before you submit"};
        }
    }

    void visit_text(const std::string& text, const std::string& pointer, const FieldRule& rule) {
        const auto size = static_cast<long long>(count_characters(text));
        const std::vector<std::string_view> choices = split(rule.form, ' ');
        if (rule.is_valid != nullptr && !rule.is_valid(text)) {
            error("field-value", pointer, "must be {}, not {}", rule.form, shown(text));
        } else if (rule.is_valid == nullptr && *rule.form != '\0' &&
                   std::find(choices.begin(), choices.end(), text) == choices.end()) {
            error("field-value", pointer, "cannot be {}{}", shown(text), hint(text, choices));
        } else if (size < rule.least || size > rule.most) {
            error("field-value", pointer, "has from {} to {} characters on {}, not {}", rule.least, rule.most, title_,
                  size);
        }
    }

    void visit_items(const Json& items, const std::string& pointer, const FieldRule& rule) {
        if (const auto size = static_cast<long long>(items.size()); size < rule.least || size > rule.most) {
            error("field-value", pointer, "has from {} to {} entries on {}, not {}", rule.least, rule.most, title_,
                  size);
        }
        const FieldRule* const of_keys = rule_at(std::string{rule.path} + "/#");
        const FieldRule* const of_values = rule_at(std::string{rule.path} + "/*");
        for (const auto& item : items.items()) {
            if (of_keys != nullptr) visit_text(item.key(), pointer_to(pointer, item.key()), *of_keys);
            if (of_values != nullptr) visit(item.value(), pointer_to(pointer, item.key()), *of_values);
        }
    }

    void visit_object(const Json& object, const std::string& pointer, const FieldRule& rule) {
        std::vector<std::string_view> keys;
        for (const FieldRule& member : rules_) {
            const std::size_t slash = member.path.rfind('/');
            if (member.path.substr(0, slash) != rule.path) continue;
            const std::string key{keys.emplace_back(member.path.substr(slash + 1))};
            if (object.contains(key)) {
                visit(object.at(key), pointer_to(pointer, key), member);
            } else if (member.is_required) {
                error("field-missing", pointer_to(pointer, key), "is missing, and {} needs it", title_);
            }
        }
        for (const auto& item : object.items()) {
            if (std::find(keys.begin(), keys.end(), item.key()) != keys.end()) continue;
            error("key-unknown", pointer_to(pointer, item.key()), "is no field that {} knows{}", title_,
                  hint(item.key(), keys));
        }
    }

    Table<FieldRule> rules_;
    std::string_view title_;
    bool converts_scalars_;
    std::vector<Finding> found_;
};

}  // namespace trainspec::detail
