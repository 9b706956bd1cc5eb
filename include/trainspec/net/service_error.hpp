#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>

#include <trainspec/errors.hpp>
#include <trainspec/net/http.hpp>

namespace trainspec::detail::http {

inline bool may_pass(long status) { return status == 408 || status == 429 || status >= 500; }

inline ServiceError plain_error(const Response& response, const std::string& /*url*/, const std::string& doing) {
    return {doing + ": HTTP " + std::to_string(response.status), static_cast<int>(response.status),
            may_pass(response.status)};
}

/// A successful answer, or one with an `expected` status. Anything else throws the cloud's own error, which `describe`
/// makes of an answer and whose message starts with `doing`.
template <class Error = ServiceError>
Response ask(const Request& request, const std::string& doing, std::initializer_list<long> expected = {},
             Error (*describe)(const Response&, const std::string& url, const std::string& doing) = plain_error) {
    try {
        Response response = send(request);
        if (response.ok() || std::find(expected.begin(), expected.end(), response.status) != expected.end())
            return response;
        throw describe(response, request.url, doing);
    } catch (const NetworkError& error) {
        throw Error{doing + ": " + error.what(), 0, error.passing};
    }
}

}  // namespace trainspec::detail::http
