#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include <trainspec/cloud/aws/error.hpp>
#include <trainspec/detail/environment.hpp>
#include <trainspec/detail/files.hpp>
#include <trainspec/detail/text.hpp>
#include <trainspec/spec/problems.hpp>
#include <trainspec/spec/rules/names.hpp>

namespace trainspec::detail::aws {

/// One of AWS's services, by the names that a call needs.
struct Service {
    const char* host;  ///< The part before the region.
    const char* signing_name;
    const char* key;          ///< In `AWS_ENDPOINT_URL_<KEY>` and, in lower case, in a `services` section.
    const char* target = "";  ///< For a service that speaks JSON.
};

using Section = std::map<std::string, std::string, std::less<>>;

/// The sections of a file in AWS's format. A setting that is indented below `name =` has the key `name.setting`.
inline std::map<std::string, Section> read_sections(const std::string& path) {
    std::map<std::string, Section> sections;
    if (::access(path.c_str(), F_OK) != 0 || path == "/dev/null") return sections;
    const std::optional<std::string> text = read_text(path, 4 << 20);
    if (!text) throw AwsError{path + " is not text of at most 4 MiB", 0, false};
    std::string name;
    std::string parent;
    for (const std::string_view whole : split(*text, '\n')) {
        const std::string_view line = trimmed(whole);
        const std::size_t equals = line.find_first_of("=:");
        if (line.starts_with('[')) {
            name = trimmed(line.substr(1, line.find(']') - 1));
            sections[name];
            parent.clear();
        } else if (equals != std::string_view::npos && line[0] != '#' && line[0] != ';') {
            std::string key{trimmed(line.substr(0, equals))};
            std::transform(key.begin(), key.end(), key.begin(), to_lower);
            const std::string_view value = trimmed(line.substr(equals + 1));
            if (whole[0] == line[0]) parent = value.empty() ? key + '.' : "";
            sections[name][(whole[0] == line[0] ? "" : parent) + key] = value;
        }
    }
    return sections;
}

inline std::string file_named_by(const char* variable, const char* usual) {
    const std::string path = lookup(variable).value_or(std::string{"~/.aws/"} + usual);
    return path.starts_with("~/") ? lookup("HOME").value_or("") + path.substr(1) : path;
}

inline std::string credentials_path() { return file_named_by("AWS_SHARED_CREDENTIALS_FILE", "credentials"); }

inline bool is_true(const std::optional<std::string>& text) {
    return text == "true" || text == "True" || text == "TRUE";
}

/// What AWS's variables and its two files say, as its own tools read them.
class Config {
public:
    Config() {
        if (const auto asked = lookup("AWS_PROFILE"); asked && !has_profile(*asked)) {
            throw AwsError{
                "AWS_PROFILE is " + shown(*asked) + ", and AWS's config and credentials files have no such profile", 0,
                false};
        }
    }

    [[nodiscard]] const std::string& profile() const { return profile_; }

    [[nodiscard]] bool has_profile(const std::string& name) const {
        return credentials_.contains(name) || config_.contains(heading_of(name));
    }

    /// The profile as the credentials file has it.
    [[nodiscard]] Section keys_of(const std::string& name) const { return section(credentials_, name); }

    /// The profile as both files have it. The credentials file wins.
    [[nodiscard]] Section settings_of(const std::string& name) const {
        Section all = keys_of(name);
        all.merge(section(config_, heading_of(name)));
        return all;
    }

    /// The variable or, without it, the profile's setting.
    [[nodiscard]] std::optional<std::string> setting(const char* variable, std::string_view key) const {
        const std::optional<std::string> value = lookup(variable);
        return value ? value : lookup(settings_of(profile_), key);
    }

    /// Empty if nothing names one.
    [[nodiscard]] std::string region() const {
        return lookup("AWS_REGION").value_or(setting("AWS_DEFAULT_REGION", "region").value_or(""));
    }

    /// The URL that the user has set for the service, without a final slash.
    [[nodiscard]] std::optional<std::string> chosen_endpoint(const Service& service) const {
        if (is_true(setting("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "ignore_configured_endpoint_urls")))
            return std::nullopt;
        const Section own = settings_of(profile_);
        std::string key = service.key;
        const std::optional<std::string> for_service = lookup(("AWS_ENDPOINT_URL_" + key).c_str());
        std::transform(key.begin(), key.end(), key.begin(), to_lower);
        const Section services = section(config_, "services " + lookup(own, "services").value_or(""));
        for (std::optional<std::string> url : {for_service, lookup("AWS_ENDPOINT_URL"),
                                               lookup(services, key + ".endpoint_url"), lookup(own, "endpoint_url")}) {
            if (url) return url->erase(url->find_last_not_of('/') + 1);
        }
        return std::nullopt;
    }

    [[nodiscard]] std::string endpoint(const Service& service, const std::string& region) const {
        if (const std::optional<std::string> chosen = chosen_endpoint(service)) return *chosen;
        if (is_true(setting("AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint"))) {
            throw AwsError{fmt::format("trainspec does not know AWS's FIPS hosts; name this one in AWS_ENDPOINT_URL_{}",
                                       service.key),
                           0, false};
        }
        rules::region(region);  // It becomes a part of the host that the user's keys are sent to.
        return fmt::format("https://{}.{}.amazonaws.com{}", service.host, region,
                           region.starts_with("cn-") ? ".cn" : "");
    }

private:
    [[nodiscard]] std::string heading_of(const std::string& name) const {
        return name == "default" && !config_.contains("profile default") ? name : "profile " + name;
    }

    static Section section(const std::map<std::string, Section>& file, const std::string& name) {
        return file.contains(name) ? file.at(name) : Section{};
    }

    std::map<std::string, Section> config_ = read_sections(file_named_by("AWS_CONFIG_FILE", "config"));
    std::map<std::string, Section> credentials_ = read_sections(credentials_path());
    std::string profile_ = lookup("AWS_PROFILE").value_or("default");
};

}  // namespace trainspec::detail::aws
