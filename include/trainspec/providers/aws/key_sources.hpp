#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/tool.hpp>
#include <trainspec/providers/aws/call.hpp>

// The places that AWS's keys come from.

namespace trainspec::detail::aws {

inline constexpr Service sts{"sts", "sts", "STS"};

/// Keys that expire at that time, or never if it is empty. No error shows any part of them.
inline Keys checked_keys(Keys keys, const std::string& expiration, const std::string& source) {
    if (keys.id.empty() || keys.secret.empty())
        throw AwsError{source + " gave no access key, or no secret for it", 0, false};
    if (const std::optional<Time> end = parse_timestamp(expiration)) {
        keys.lifetime = std::chrono::duration_cast<std::chrono::milliseconds>(*end - std::chrono::system_clock::now());
    }
    return keys;
}

inline Keys keys_in_json(const std::string& text, const std::string& source) {
    const Json json = Json::parse(text, nullptr, false);
    return checked_keys({text_at(json, "/AccessKeyId"), text_at(json, "/SecretAccessKey"),
                         text_at(json, json.contains("Token") ? "/Token" : "/SessionToken")},
                        text_at(json, "/Expiration"), source);
}

/// The three settings, under their names in a profile or, in capitals, as variables.
inline std::optional<Keys> keys_among(const Section& values, bool in_capitals, const std::string& source) {
    const std::optional<std::string> id = lookup(values, in_capitals ? "AWS_ACCESS_KEY_ID" : "aws_access_key_id");
    if (!id) return std::nullopt;
    return checked_keys(
        {*id, lookup(values, in_capitals ? "AWS_SECRET_ACCESS_KEY" : "aws_secret_access_key").value_or(""),
         lookup(values, in_capitals ? "AWS_SESSION_TOKEN" : "aws_session_token").value_or("")},
        "", source);
}

inline Keys keys_from_program(const std::vector<std::string>& words, const std::string& source,
                              const Monitor& monitor) {
    const ToolResult result = run_tool({.argv = words, .monitor = monitor});
    // What it has printed as its result may be keys, so only its complaints are shown.
    if (!result.ok()) throw AwsError{fmt::format("{} failed: {}", source, trimmed(result.errors)), 0, false};
    return keys_in_json(result.output, source);
}

/// `form` names the role. A web identity needs no keys.
inline Keys keys_from_sts(Pairs form, const Keys* keys, const Config& config, const Monitor& monitor) {
    form.emplace_back("Version", "2011-06-15");
    const std::string region = config.region().empty() ? "us-east-1" : config.region();
    const std::string answer =
        send({sts,
              region,
              "cannot assume the role",
              {.method = "POST", .headers = {{"Content-Type", "application/x-www-form-urlencoded"}}},
              encoded_query(form)},
             config, keys, monitor)
            .body;
    const Xml xml{answer};
    return checked_keys({xml.text("AccessKeyId"), xml.text("SecretAccessKey"), xml.text("SessionToken")},
                        xml.text("Expiration"), "STS");
}

inline std::string token_in_file(const std::string& path) { return std::string{trimmed(read_file(path, 1 << 20))}; }

/// The authorization token may go unencrypted only to this machine, or to the agents of ECS and EKS.
inline bool may_serve_keys(const std::string& url) {
    const std::string host = url.substr(std::min<std::size_t>(url.size(), 7), url.find('/', 7) - 7);
    const std::string name = host.substr(0, host.starts_with('[') ? host.find(']') + 1 : host.find(':'));
    const bool is_loopback = name == "localhost" || name == "[::1]" ||
                             (name.starts_with("127.") && name.find_first_not_of("0123456789.") == std::string::npos);
    return url.starts_with("https://") ||
           (url.starts_with("http://") && host.find('@') == std::string::npos &&
            (is_loopback || name == "169.254.170.2" || name == "169.254.170.23" || name == "[fd00:ec2::23]"));
}

/// Those of an ECS task, an EKS pod or a SageMaker job.
inline std::optional<Keys> keys_of_container(const Monitor& monitor) {
    const std::optional<std::string> relative = lookup("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    const std::optional<std::string> url =
        relative ? "http://169.254.170.2" + *relative : lookup("AWS_CONTAINER_CREDENTIALS_FULL_URI");
    if (!url) return std::nullopt;
    if (!may_serve_keys(*url))
        throw AwsError{"AWS_CONTAINER_CREDENTIALS_FULL_URI must use HTTPS, or name this machine", 0, false};
    http::Request request{.url = *url, .timeout = std::chrono::seconds{10}, .use_proxy = false, .monitor = &monitor};
    const std::optional<std::string> file = lookup("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    if (const auto token = file ? token_in_file(*file) : lookup("AWS_CONTAINER_AUTHORIZATION_TOKEN"))
        request.headers.emplace_back("Authorization", *token);
    return keys_in_json(http::ask<AwsError>(request, "cannot get the container's keys", {}, error_of).body,
                        "the container's agent");
}

/// Those of an EC2 instance's role. There are none if no metadata service answers within a second.
inline std::optional<Keys> keys_of_instance(const Config& config, const Monitor& monitor) {
    if (is_true(lookup("AWS_EC2_METADATA_DISABLED"))) return std::nullopt;
    std::string base = config.setting("AWS_EC2_METADATA_SERVICE_ENDPOINT", "ec2_metadata_service_endpoint")
                           .value_or("http://169.254.169.254");
    base.erase(base.find_last_not_of('/') + 1);
    const auto ask = [&](const char* method, const std::string& path, const Pairs& headers) {
        const http::Request request{.method = method,
                                    .url = base + "/latest/" + path,
                                    .headers = headers,
                                    .timeout = std::chrono::seconds{1},
                                    .use_proxy = false,
                                    .monitor = &monitor};
        return http::ask<AwsError>(request, "cannot get the instance's keys", {}, error_of).body;
    };
    try {
        const Pairs token{
            {"X-aws-ec2-metadata-token", ask("PUT", "api/token", {{"X-aws-ec2-metadata-token-ttl-seconds", "21600"}})}};
        const std::string roles = "meta-data/iam/security-credentials/";
        return keys_in_json(ask("GET", roles + http::quote(trimmed(ask("GET", roles, token))), token),
                            "the instance's metadata");
    } catch (const AwsError& error) {
        if (error.http_status() >= 500) throw;
        return std::nullopt;
    }
}

}  // namespace trainspec::detail::aws
