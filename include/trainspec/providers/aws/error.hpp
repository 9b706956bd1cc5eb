#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <trainspec/detail/json.hpp>
#include <trainspec/detail/split.hpp>
#include <trainspec/net/service_error.hpp>
#include <trainspec/providers/aws/xml.hpp>

namespace trainspec::detail::aws {

inline bool is_throttled(std::string_view code) {
    return holds_any(code, {"Throttl", "TooManyRequests", "RequestLimitExceeded", "SlowDown"});
}

inline bool has_expired(std::string_view code) { return holds_any(code, {"ExpiredToken", "TokenRefreshRequired"}); }

/// From an answer in JSON or in XML. AWS's status says little, since throttling and a mistake both give 400.
inline AwsError error_of(const http::Response& answer, const std::string& /*url*/, const std::string& doing) {
    const Json body = Json::parse(answer.body, nullptr, false);
    std::string code = body.is_object() ? text_at(body, "/__type") : Xml{answer.body}.text("Code");
    code = code.substr(code.rfind('#') + 1);
    code = code.substr(0, code.find(':'));
    std::string message = body.is_object() ? text_at(body, body.contains("message") ? "/message" : "/Message")
                                           : Xml{answer.body}.text("Message");
    // The message about a wrong signature goes on to quote the request, with its session token.
    message = message.substr(0, message.find_first_of("\r\n"));
    const std::string said =
        code.empty() ? "HTTP " + std::to_string(answer.status) : code + (message.empty() ? "" : ": " + message);
    const bool may_pass =
        is_throttled(code) || http::may_pass(answer.status) || code == "RequestTimeout" || code == "InternalError";
    return {doing + ": " + said, static_cast<int>(answer.status), may_pass, code};
}

}  // namespace trainspec::detail::aws
