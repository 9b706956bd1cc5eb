#pragma once

#include <cstddef>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <trainspec/errors.hpp>
#include <vector>

#include <nlohmann/json.hpp>

namespace trainspec::detail {

using Json = nlohmann::json;

/// Copying and printing JSON recurse, so deeper nesting could overflow the stack.
inline constexpr std::size_t deepest_json = 64;

/// A first pass that refuses deep nesting, and a key that stands twice in one object, which the parser would resolve
/// silently. The parser's own callbacks could do this, but they take quadratic time on a list of objects.
class JsonInspector {
public:
    static bool null() { return true; }
    static bool boolean(bool /*value*/) { return true; }
    static bool number_integer(Json::number_integer_t /*value*/) { return true; }
    static bool number_unsigned(Json::number_unsigned_t /*value*/) { return true; }
    static bool number_float(Json::number_float_t /*value*/, const std::string& /*text*/) { return true; }
    static bool string(const std::string& /*value*/) { return true; }
    static bool binary(const Json::binary_t& /*value*/) { return true; }

    bool start_object(std::size_t /*size*/) {
        if (keys_.size() == deepest_json) {
            throw FormatError{"it is nested more than " + std::to_string(deepest_json) + " deep"};
        }
        keys_.emplace_back();
        return true;
    }

    bool key(const std::string& name) {
        if (!keys_.back().insert(name).second) {
            throw FormatError{"the key " + Json(name).dump() + " stands twice in one object"};
        }
        return true;
    }

    bool end_object() {
        keys_.pop_back();
        return true;
    }

    bool start_array(std::size_t size) { return start_object(size); }
    bool end_array() { return end_object(); }

    /// Drops the library's error number, and its echo of the input, which may hold a secret.
    static bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const Json::exception& error) {
        std::string_view message = error.what();
        message.remove_prefix(message.find("] ") + 2);
        throw FormatError{"it is not JSON: " + std::string{message.substr(0, message.find("; last read"))}};
    }

private:
    std::vector<std::set<std::string>> keys_;
};

/// Comments are allowed. Throws `FormatError`.
inline Json parse_json(std::string_view text) {
    JsonInspector inspector;
    Json::sax_parse(text, &inspector, Json::input_format_t::json, true, true);
    return Json::parse(text, nullptr, true, true);
}

/// The text at a JSON pointer; empty if there is none. It is for other programs' answers, which come in any shape.
inline std::string text_at(const Json& body, const char* pointer) {
    const Json::json_pointer place{pointer};
    return body.contains(place) && body[place].is_string() ? body[place].get<std::string>() : "";
}

/// For output. Bytes that are not UTF-8, as a log line may hold, become U+FFFD.
inline std::string to_text(const Json& value, int indent = 2) {
    return value.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace trainspec::detail
