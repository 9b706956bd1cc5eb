#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/join.hpp>
#include <trainspec/format/document.hpp>
#include <trainspec/format/placeholders.hpp>
#include <trainspec/providers/google/field_values.hpp>
#include <trainspec/task/argument_fields.hpp>

namespace trainspec::detail {

/// Holds a document against Google's schema, and gives it in the service's own spelling.
class RequestReader {
public:
    using Messages = std::vector<std::string_view>;

    /// The top level has the fields of all these messages.
    RequestReader(Messages top, Diagnostics& found) : top_{std::move(top)}, found_{found} {
        map_homes(top_, "the top level");
    }

    [[nodiscard]] Document read(const Node& root) {
        document_.locations[""] = root.location;
        document_.json = read_message(root, top_, "", "the top level");
        return std::move(document_);
    }

    /// In camelCase or snake_case.
    static bool is_spelling_of(std::string_view key, std::string_view name) {
        std::string snake;
        for (const char c : name) snake += is_upper(c) ? std::string{'_', to_lower(c)} : std::string{c};
        return key == name || key == snake;
    }

private:
    using Field = google::Field;
    using Type = google::Type;

    static std::vector<const Field*> fields_of(const Messages& messages) {
        std::vector<const Field*> own;
        for (const Field& field : google::fields) {
            if (std::find(messages.begin(), messages.end(), field.message) != messages.end()) own.push_back(&field);
        }
        return own;
    }

    void map_homes(const Messages& messages, const std::string& home) {
        for (const Field* field : fields_of(messages)) {
            if (field->type == Type::output || !homes_[folded(field->name)].insert(home).second ||
                field->type != Type::message)
                continue;
            map_homes({field->detail}, home_in(*field));
        }
    }

    static std::string home_in(const Field& field) {
        return fmt::format("{}{}", field.is_list() ? "an entry of " : "", field.name);
    }

    Json read_message(const Node& map, const Messages& messages, const std::string& pointer, const std::string& home) {
        const std::vector<const Field*> known = fields_of(messages);
        Json json = Json::object();
        std::map<const Field*, SourceLocation> given;
        bool has_stray = false;
        for (const auto& [key, value, is_merged] : members_of(map)) {
            const auto field = std::find_if(known.begin(), known.end(), [&key = key](const Field* one) {
                return is_spelling_of(key.text, one->name);
            });
            if (field == known.end()) {
                has_stray = refuse_key(key, known, pointer, home) || has_stray;
            } else if (const auto [first, is_new] = given.emplace(*field, key.location); !is_new) {
                if (!is_merged)
                    found_.error("key-doubled", key.location, "{} is also given on line {}; keep one", (*field)->name,
                                 first->second.line);
            } else if ((*field)->type != Type::output && !value.is_null()) {
                const std::string inner = fmt::format("{}/{}", pointer, (*field)->name);
                document_.locations[inner] = value.kind == Node::Kind::scalar ? value.location : key.location;
                json[std::string{(*field)->name}] =
                    (*field)->is_list() ? read_list(value, **field, inner) : read_value(value, **field, inner);
            }
        }
        for (const Field* field : known) {
            const Json value = json.value(field->name, Json{});
            // In a config for gcloud, which has the spec at its top level, flags may supply the pools.
            if (pointer.empty() && field->message == "Spec" && json.contains("baseOutputDirectory") &&
                !given.contains(field))
                continue;
            if (!field->is_required() || has_stray || !(value.is_null() || value == Json::array() || value == Json("")))
                continue;
            document_.doubtful.insert(fmt::format("{}/{}", pointer, field->name));
            found_.error("field-missing", given.contains(field) ? given.at(field) : document_.location(pointer),
                         "{} needs {}; add it", home, field->name);
        }
        return json;
    }

    /// Returns false for a key that is there only to hold an anchor.
    bool refuse_key(const Node& key, const std::vector<const Field*>& known, const std::string& pointer,
                    const std::string& home) {
        if (pointer.empty() && (key.text.starts_with("x-") || key.text.starts_with('.') || key.text.starts_with('_')))
            return false;
        document_.doubtful.insert(pointer + "/?");
        std::vector<std::string_view> names;
        for (const Field* field : known) {
            if (field->type != Type::output) names.push_back(field->name);
        }
        const std::string plain = folded(key.text.substr(0, 100));
        const auto near =
            std::find_if(names.begin(), names.end(), [&plain](std::string_view name) { return folded(name) == plain; });
        if (near == names.end() && homes_.contains(plain)) {
            document_.doubtful.insert("/misplaced/" + plain);
            found_.error("key-misplaced", key.location, "{} does not belong in {}; move it to {}", key.text, home,
                         fmt::join(homes_.at(plain), " or "));
        } else {
            found_.error("key-unknown", key.location, "{} has no key {}{}", home, shown(key.text), hint(plain, names));
        }
        return true;
    }

    /// Many published files give a list of one without its dash, and gcloud takes that.
    Json read_list(const Node& node, const Field& field, const std::string& pointer) {
        Json list = Json::array();
        const auto add = [&](const Node& item) {
            const std::string inner = fmt::format("{}/{}", pointer, list.size());
            document_.locations[inner] = item.location;
            list.push_back(read_value(item, field, inner));
        };
        if (node.kind != Node::Kind::list) add(node);
        for (std::size_t i = 0; node.kind == Node::Kind::list && i != node.children.size(); ++i) add(*node.children[i]);
        return list;
    }

    Json read_value(const Node& node, const Field& field, const std::string& pointer) {
        const bool wants_map = field.type == Type::message || field.type == Type::labels;
        if (wants_map && node.is_null()) return Json::object();
        // Without quotes, {NAME} and [NAME] are a map and a list.
        if (!node.text.empty() && (node.kind != Node::Kind::scalar || wants_map) &&
            !placeholder_in_name(node.text).empty()) {
            return unfilled(node, node.text, pointer);
        }
        if (wants_map != (node.kind == Node::Kind::map) || node.kind == Node::Kind::list) {
            const char* const advice = wants_map ? "takes keys and values here; check the indentation and the dashes"
                                       : node.kind == Node::Kind::map
                                           ? "takes text here, and YAML reads this as a key and a value; quote it"
                                           : "takes one value here, not a list";
            return refused(node, field, pointer, advice);
        }
        if (field.type == Type::message) return read_message(node, {field.detail}, pointer, home_in(field));
        return field.type == Type::labels ? read_labels(node, pointer) : read_scalar(node, field, pointer);
    }

    Json read_labels(const Node& map, const std::string& pointer) {
        Json labels = Json::object();
        for (const auto& [key, value, is_merged] : members_of(map)) {
            if (!labels.contains(key.text)) {
                document_.locations[pointer_to(pointer, key.text)] = key.location;
                labels[key.text] = read_value(value, {"", "a label", Type::text}, pointer_to(pointer, key.text));
            } else if (!is_merged) {
                found_.error("key-doubled", key.location, "the label {} is given twice; keep one", shown(key.text));
            }
        }
        return labels;
    }

    Json read_scalar(const Node& node, const Field& field, const std::string& pointer) {
        const std::string& text = node.text;
        const Json value = field_value(field, text);
        std::string_view placeholder;
        if (field.type == Type::text && field.name != "a label") {
            placeholder =
                placeholder_in_text(text, holds_any(pointer, {"/args/", "/command/", "/containerCommand/", "/env/"}));
        } else if (field.type == Type::name || field.type == Type::text || value.is_null()) {
            placeholder = placeholder_in_name(text);
            // A choice in capitals is a wrong choice, unless it is the field's own name, as in Google's templates.
            if (field.type == Type::choice && is_capitals(placeholder) && folded(text) != folded(field.name))
                placeholder = placeholder_in_text(text);
        }
        if (!placeholder.empty()) return unfilled(node, placeholder, pointer);
        return value.is_null() ? refused(node, field, pointer, complaint_about(field, text)) : value;
    }

    Json unfilled(const Node& node, std::string_view placeholder, const std::string& pointer) {
        warn_of_placeholder(placeholder, node.location, found_);
        document_.doubtful.insert(pointer);
        return node.text;
    }

    Json refused(const Node& node, const Field& field, const std::string& pointer, const std::string& complaint) {
        found_.error("field-value", node.location, "{} {}", field.name, complaint);
        document_.doubtful.insert(pointer);
        return "?";
    }

    Messages top_;
    Diagnostics& found_;
    Document document_;
    std::map<std::string, std::set<std::string>> homes_;  ///< Where each key may stand, by its folded name.
};

}  // namespace trainspec::detail
