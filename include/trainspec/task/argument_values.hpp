#pragma once

#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <trainspec/detail/constexpr_text.hpp>
#include <trainspec/detail/durations.hpp>
#include <trainspec/detail/json.hpp>
#include <trainspec/detail/text.hpp>

// C++20 cannot list an enum's names, but GCC and Clang write them into the signature of a function template.

namespace trainspec::detail {

/// The values whose names are looked up. Each costs the compiler a little, for every enum that is a field.
inline constexpr int least_enum_value = -16;
inline constexpr int most_enum_value = 127;

template <auto value>
constexpr auto signature_with() {
    return std::string_view{__PRETTY_FUNCTION__};
}

/// Such a signature ends in `value = ns::Mode::fast]`, or in `value = (ns::Mode)7]` if the value has no name.
constexpr std::string_view enumerator_in(std::string_view signature) {
    signature.remove_suffix(1);
    const std::string_view name = signature.substr(signature.find_last_of(" :)") + 1);
    return name[0] == '-' || is_digit(name[0]) ? "" : name;
}

// An enum without a fixed type cannot hold every value that is tried.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#if defined(__clang__)
#if __has_warning("-Wenum-constexpr-conversion")
#pragma clang diagnostic ignored "-Wenum-constexpr-conversion"
#endif
#endif
template <class Enum, int value>
constexpr std::string_view name_at() {
    if constexpr (static_cast<long long>(static_cast<std::underlying_type_t<Enum>>(value)) == value &&
                  (value >= 0 || std::is_signed_v<std::underlying_type_t<Enum>>)) {
        if constexpr (requires { signature_with<static_cast<Enum>(value)>(); })
            return enumerator_in(signature_with<static_cast<Enum>(value)>());
    }
    return "";
}
#pragma GCC diagnostic pop

/// The name of each value from `least_enum_value` on; it is empty where a value has none.
template <class Enum>
inline constexpr auto enum_names = []<int... offsets>(std::integer_sequence<int, offsets...>) {
    return std::array{name_at<Enum, least_enum_value + offsets>()...};
}(std::make_integer_sequence<int, most_enum_value - least_enum_value + 1>{});

/// Empty if it has none among the values that are looked up.
template <class Enum>
constexpr std::string_view enumerator_name(Enum value) {
    const auto number = static_cast<long long>(value);
    if (number < least_enum_value || number > most_enum_value) return "";
    return enum_names<Enum>[static_cast<std::size_t>(number - least_enum_value)];
}

template <class Enum>
constexpr bool has_names() {
    std::size_t letters = 0;
    for (const std::string_view name : enum_names<Enum>) letters += name.size();
    return letters != 0;
}

// How each type of field goes to and from one word, and to and from JSON.

template <class T>
struct Codec;

template <class T>
concept Coded = requires { Codec<T>::kind(); };

template <>
struct Codec<bool> {
    static std::string kind() { return "BOOL"; }
    static std::string to_word(bool value) { return value ? "true" : "false"; }
    static Json to_json(bool value) { return value; }
    static bool from_json(const JsonReader& json) { return json.as<bool>(); }

    /// Python's tuners send True and False.
    static std::optional<bool> from_word(std::string_view word) {
        if (word == "true" || word == "True" || word == "1") return true;
        if (word == "false" || word == "False" || word == "0") return false;
        return std::nullopt;
    }
};

template <class T>
std::optional<T> number_from_word(std::string_view word) {
    return parse_number<T>(word.starts_with('+') && !word.starts_with("+-") ? word.substr(1) : word);
}

template <std::integral T>
    requires(!std::same_as<T, bool> && !std::same_as<T, char>)
struct Codec<T> {
    static std::string kind() { return std::is_signed_v<T> ? "INTEGER" : "COUNT"; }
    static std::string to_word(T value) { return std::to_string(value); }
    static Json to_json(T value) { return value; }
    static T from_json(const JsonReader& json) { return json.as<T>(); }

    /// Vertex AI's tuner sends a discrete 32 as 32.0.
    static std::optional<T> from_word(std::string_view word) {
        const std::size_t point = word.find('.');
        const bool is_whole =
            point != std::string_view::npos && word.find_first_not_of('0', point + 1) == std::string_view::npos;
        return number_from_word<T>(is_whole ? word.substr(0, point) : word);
    }
};

template <class T>
    requires(std::same_as<T, float> || std::same_as<T, double>)
struct Codec<T> {
    static std::string kind() { return "NUMBER"; }
    static std::optional<T> from_word(std::string_view word) { return number_from_word<T>(word); }

    /// The shortest text that reads back as the same number.
    static std::string to_word(T value) {
        char text[32];
        return {text, std::to_chars(text, text + sizeof text, value).ptr};
    }

    /// JSON has no infinity and no NaN, so they go as text.
    static Json to_json(T value) { return std::isfinite(value) ? Json(value) : Json(to_word(value)); }

    static T from_json(const JsonReader& json) {
        const std::optional<T> named = json.json().is_string() ? from_word(json.as<std::string>()) : std::nullopt;
        if (named && !std::isfinite(*named)) return *named;
        if (std::abs(json.as<double>()) > static_cast<double>(std::numeric_limits<T>::max())) {
            json.fail("is out of range");
        }
        return json.as<T>();
    }
};

template <class T>
    requires(std::same_as<T, std::string> || std::same_as<T, std::filesystem::path>)
struct Codec<T> {
    static std::string kind() { return std::same_as<T, std::string> ? "TEXT" : "PATH"; }
    static std::string to_word(const std::string& text) { return text; }
    static std::string to_word(const std::filesystem::path& path) { return path.string(); }
    static std::optional<T> from_word(std::string_view word) { return T{word}; }
    static Json to_json(const T& value) { return to_word(value); }
    static T from_json(const JsonReader& json) { return json.as<std::string>(); }
};

/// By its enumerator's name. A value outside those that are looked up goes as its number.
template <class T>
    requires(std::is_enum_v<T> && has_names<T>())
struct Codec<T> {
    static std::string kind() {
        std::string names;
        for (const std::string_view name : enum_names<T>)
            names.append(names.empty() || name.empty() ? "" : "|").append(name);
        return names;
    }

    static std::string to_word(T value) {
        const std::string_view name = enumerator_name(value);
        return name.empty() ? std::to_string(static_cast<long long>(value)) : std::string{name};
    }

    static std::optional<T> from_word(std::string_view word) {
        for (std::size_t i = 0; i != enum_names<T>.size(); ++i) {
            if (!word.empty() && enum_names<T>[i] == word)
                return static_cast<T>(static_cast<int>(i) + least_enum_value);
        }
        if constexpr (!requires { T{0}; }) return std::nullopt;  // Without a fixed type it cannot hold every number.
        using Number =
            std::conditional_t<std::same_as<std::underlying_type_t<T>, bool>, unsigned char, std::underlying_type_t<T>>;
        const std::optional<Number> number = parse_number<Number>(word);
        const auto wide = static_cast<long long>(number.value_or(0));
        if (wide >= least_enum_value && wide <= most_enum_value) return std::nullopt;
        return static_cast<T>(wide);
    }

    static Json to_json(T value) { return to_word(value); }

    static T from_json(const JsonReader& json) {
        const std::optional<T> value = from_word(json.as<std::string>());
        if (!value) json.fail("must be one of " + kind());
        return value.value_or(T{});
    }
};

/// `90s`, `1h30m` or `250ms`. A bare number, as a tuner sends, is in the field's own unit.
template <Coded Count, class Period>
struct Codec<std::chrono::duration<Count, Period>> {
    using Duration = std::chrono::duration<Count, Period>;

    static std::string kind() { return "DURATION"; }
    static std::string to_word(Duration value) { return Codec<Count>::to_word(value.count()) + std::string{unit()}; }

    /// Nothing if the field cannot hold it exactly, as `std::chrono::seconds` cannot hold `1500ms`.
    static std::optional<Duration> from_word(std::string_view word) {
        const std::string_view number = word.ends_with(unit()) ? word.substr(0, word.size() - unit().size()) : word;
        if (const std::optional<Count> count = Codec<Count>::from_word(number)) return Duration{*count};
        const std::optional<double> nanoseconds = parse_number<double>(word) ? std::nullopt : parse_nanoseconds(word);
        if (!nanoseconds) return std::nullopt;
        const double count = *nanoseconds / unit_nanoseconds;
        if (count >= static_cast<double>(std::numeric_limits<Count>::max())) return std::nullopt;
        if constexpr (std::floating_point<Count>) return Duration{static_cast<Count>(count)};
        if (std::abs(count - std::round(count)) > 1e-12 * count) return std::nullopt;
        return Duration{static_cast<Count>(std::round(count))};
    }

    static Json to_json(Duration value) { return to_word(value); }

    static Duration from_json(const JsonReader& json) {
        const std::optional<Duration> value =
            from_word(json.json().is_number() ? json.json().dump() : json.as<std::string>());
        if (!value) json.fail("must be a duration that its field can hold, such as " + to_word(Duration{3}));
        return value.value_or(Duration{});
    }

    static constexpr double unit_nanoseconds = std::chrono::duration<double, std::nano>{Duration{1}}.count();

private:
    /// Empty for a unit without a name.
    static constexpr std::string_view unit() {
        for (const TimeUnit& known : time_units) {
            if (known.nanoseconds == unit_nanoseconds) return known.name;
        }
        return "";
    }
};

/// One word, so that an empty list can replace a default and an element can hold a comma.
template <Coded T>
struct Codec<std::vector<T>> {
    static std::string kind() { return '[' + Codec<T>::kind() + ",...]"; }
    static std::string to_word(const std::vector<T>& values) { return to_json(values).dump(); }

    /// A JSON list, or elements with commas between them.
    static std::optional<std::vector<T>> from_word(std::string_view word) {
        std::vector<T> values;
        if (word.starts_with('[')) {
            try {
                const Json list = parse_json(word);
                return from_json(JsonReader{list});
            } catch (const FormatError&) {
                return std::nullopt;
            }
        }
        for (const std::string_view part : word.empty() ? std::vector<std::string_view>{} : split(word, ',')) {
            const auto value = Codec<T>::from_word(part);
            if (!value) return std::nullopt;
            values.push_back(*value);
        }
        return values;
    }

    static Json to_json(const std::vector<T>& values) {
        Json list = Json::array();
        for (const T& value : values) list.push_back(Codec<T>::to_json(value));
        return list;
    }

    static std::vector<T> from_json(const JsonReader& json) {
        std::vector<T> values;
        for (const JsonReader& element : json.elements()) values.push_back(Codec<T>::from_json(element));
        return values;
    }
};

/// What a field holds, whether or not it is optional.
template <class T>
struct Held {
    using Type = T;
    static constexpr bool is_optional = false;
    static const T* in(const T& field) { return &field; }
};

template <class T>
struct Held<std::optional<T>> {
    using Type = T;
    static constexpr bool is_optional = true;
    static const T* in(const std::optional<T>& field) { return field ? &*field : nullptr; }
};

}  // namespace trainspec::detail
