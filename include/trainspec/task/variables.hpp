#pragma once

#include <functional>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <trainspec/detail/environment.hpp>
#include <trainspec/detail/json.hpp>
#include <trainspec/detail/text.hpp>
#include <trainspec/task/task.hpp>

namespace trainspec::detail {

/// torchrun's default, for the launchers that name no port.
inline constexpr int default_leader_port = 29'500;

/// Far above any job, and low enough that sums of ranks cannot overflow.
inline constexpr int most_ranks = 10'000'000;

inline std::string join_address(const std::string& host, int port) {
    const bool is_bare_ipv6 = host.find(':') != std::string::npos && !host.starts_with('[');
    return (is_bare_ipv6 ? '[' + host + ']' : host) + ':' + std::to_string(port);
}

/// Reads a launcher's variables. Every error names the variable.
class Variables {
public:
    explicit Variables(const Environment& environment) : environment_{&environment} {}

    [[nodiscard]] bool has(std::string_view name) const { return find(name).has_value(); }
    [[nodiscard]] std::optional<std::string> find(std::string_view name) const { return lookup(*environment_, name); }

    [[nodiscard]] std::string text(std::string_view name) const {
        std::optional<std::string> value = find(name);
        if (!value) {
            throw InvalidEnvironment{std::string{name} + " is not set, and this launcher's other variables need it"};
        }
        return *std::move(value);
    }

    [[nodiscard]] int number(std::string_view name, int least, int most = std::numeric_limits<int>::max()) const {
        const std::string value = text(name);
        const std::optional<int> parsed = parse_number<int>(value);
        if (parsed && *parsed >= least && *parsed <= most) return *parsed;
        const std::string range = most == std::numeric_limits<int>::max() ? " up" : " to " + std::to_string(most);
        throw InvalidEnvironment{std::string{name} + " must be a whole number from " + std::to_string(least) + range +
                                 ", not '" + value + "'"};
    }

    [[nodiscard]] std::optional<int> find_number(std::string_view name, int least, int most) const {
        return has(name) ? std::optional{number(name, least, most)} : std::nullopt;
    }

    /// The first of the names that is set or, if none is, the last, for an error to name.
    [[nodiscard]] std::string_view first_of(std::initializer_list<std::string_view> names) const {
        for (const std::string_view name : names) {
            if (has(name)) return name;
        }
        return *(names.end() - 1);
    }

    /// What `parse` makes of the variable's text. Its `FormatError` gets the variable's name.
    template <class Parse>
    [[nodiscard]] std::invoke_result_t<Parse, const std::string&> parsed(std::string_view name, Parse parse) const {
        try {
            return parse(text(name));
        } catch (const FormatError& error) {
            throw InvalidEnvironment{std::string{name} + ": " + error.what()};
        }
    }

    /// MASTER_ADDR and MASTER_PORT where they are set, and else these. Empty if there is no host.
    [[nodiscard]] std::string leader(const std::string& host, int port = default_leader_port) const {
        const std::string address = find("MASTER_ADDR").value_or(host);
        return address.empty() ? "" : join_address(address, find_number("MASTER_PORT", 1, 65'535).value_or(port));
    }

private:
    const Environment* environment_;
};

}  // namespace trainspec::detail
