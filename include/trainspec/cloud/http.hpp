#pragma once

#include <fcntl.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <initializer_list>
#include <map>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <curl/curl.h>

#include <trainspec/detail/constexpr_text.hpp>
#include <trainspec/detail/monitor.hpp>
#include <trainspec/detail/text.hpp>
#include <trainspec/detail/timestamps.hpp>
#include <trainspec/errors.hpp>

namespace trainspec::detail::http {

/// No whole answer came. The server may or may not have acted on the request.
class NetworkError : public std::runtime_error {
public:
    NetworkError(const std::string& what, bool retryable) : std::runtime_error{what}, is_retryable{retryable} {}

    bool is_retryable;  ///< False where trying again cannot help, as with a bad certificate.
};

struct Request {
    std::string method = "GET";
    std::string url;
    std::vector<std::pair<std::string, std::string>> headers = {};
    std::string body = {};
    std::chrono::milliseconds timeout = std::chrono::seconds{60};
    bool use_proxy = true;
    /// It may then go over a connection that is still open. If that has died, libcurl sends it again unasked.
    bool is_repeatable = false;
    const Monitor* monitor = nullptr;  ///< If it is given, the user can interrupt the call.
    std::string ca_file = {};          ///< The certificates to trust, in place of the system's.
};

struct Response {
    long status = 0;
    std::string body;
    std::map<std::string, std::string> headers;  ///< By their names in lower case.

    /// Empty if there is none.
    [[nodiscard]] std::string header(const std::string& name) const {
        return headers.contains(name) ? headers.at(name) : "";
    }
    /// The time by the server's clock or, if it tells none, by this machine's.
    [[nodiscard]] Time date() const {
        const std::time_t seconds = ::curl_getdate(header("date").c_str(), nullptr);
        return seconds > 0 && seconds < (1LL << 33U) ? std::chrono::system_clock::from_time_t(seconds)
                                                     : std::chrono::system_clock::now();
    }
    [[nodiscard]] bool ok() const { return status >= 200 && status < 300; }
};

/// Text as one path segment or query value.
inline std::string quote(std::string_view text) {
    if (text.empty()) return "";  // libcurl takes a length of 0 for a C string.
    const std::unique_ptr<char, void (*)(void*)> quoted{
        ::curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), ::curl_free};
    if (!quoted) throw std::bad_alloc{};
    return quoted.get();
}

inline constexpr std::size_t largest_body = std::size_t{64} << 20U;

inline std::size_t collect_body(char* bytes, std::size_t /*one*/, std::size_t size, void* target) {
    std::string& body = *static_cast<std::string*>(target);
    if (body.size() + size > largest_body) return 0;
    body.append(bytes, size);
    return size;
}

inline std::size_t collect_header(char* bytes, std::size_t /*one*/, std::size_t size,
                                  void* target) {  // NOLINT(readability-non-const-parameter): libcurl's type
    const std::string_view line{bytes, size};
    if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
        std::string name;
        for (const char c : line.substr(0, colon)) name += to_lower(c);
        static_cast<Response*>(target)->headers[name] = trimmed(line.substr(colon + 1));
    }
    return size;
}

inline int check_interrupt(void* monitor, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
                           curl_off_t /*sent*/) {
    return static_cast<const Monitor*>(monitor)->is_interrupted() ? 1 : 0;
}

/// A handle owns its connections, and a TLS handshake takes longer than sending a small file.
inline std::shared_ptr<CURL> handle_for(const Request& request) {
    static const CURLcode started = ::curl_global_init(CURL_GLOBAL_DEFAULT);
    thread_local std::shared_ptr<CURL> kept;
    std::shared_ptr<CURL> handle = request.is_repeatable ? kept : nullptr;
    if (!handle && started == CURLE_OK) handle.reset(::curl_easy_init(), ::curl_easy_cleanup);
    if (!handle) throw std::runtime_error{"libcurl did not start"};
    if (request.is_repeatable) kept = handle;
    ::curl_easy_reset(handle.get());
    return handle;
}

/// TLS is verified and the proxy variables are obeyed, as libcurl does by default. No redirect is followed, so a token
/// goes only where it was sent.
inline Response send(const Request& request) {
    const std::shared_ptr<CURL> handle = handle_for(request);
    const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers{::curl_slist_append(nullptr, "Expect:"),
                                                                     ::curl_slist_free_all};
    for (const auto& [name, value] : request.headers) {
        for (const char c : value) {
            if (is_control(c)) {
                throw std::invalid_argument{"the value for the header " + name + " holds a control character"};
            }
        }
        ::curl_slist_append(headers.get(), std::string{name}.append(": ").append(value).c_str());
    }

    Response response;
    CURL* const curl = handle.get();
    ::curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
    ::curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    ::curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
    ::curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
    ::curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout.count()));
    ::curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    ::curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);  // An object's name may hold /../ as any other text.
    ::curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect_body);
    ::curl_easy_setopt(curl, CURLOPT_WRITEDATA, &response.body);
    if (!request.ca_file.empty()) ::curl_easy_setopt(curl, CURLOPT_CAINFO, request.ca_file.c_str());
    if (!request.use_proxy) ::curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
    ::curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, collect_header);
    ::curl_easy_setopt(curl, CURLOPT_HEADERDATA, &response);
    ::curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_interrupt);
    ::curl_easy_setopt(curl, CURLOPT_XFERINFODATA, request.monitor);
    ::curl_easy_setopt(curl, CURLOPT_NOPROGRESS, request.monitor == nullptr ? 1L : 0L);
    if (request.method == "HEAD") ::curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    if (request.method == "POST" || request.method == "PUT") {
        ::curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
        ::curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    }

    if (const CURLcode result = ::curl_easy_perform(curl); result != CURLE_OK) {
        if (result == CURLE_ABORTED_BY_CALLBACK) throw Interrupted{};
        const bool lasting = result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE ||
                             result == CURLE_URL_MALFORMAT || result == CURLE_UNSUPPORTED_PROTOCOL ||
                             result == CURLE_WRITE_ERROR;
        // The query is left out, since it can hold a secret.
        throw NetworkError{request.url.substr(0, request.url.find('?')) + ": " + ::curl_easy_strerror(result),
                           !lasting};
    }
    ::curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
    return response;
}

inline bool is_retryable(long status) { return status == 408 || status == 429 || status >= 500; }

inline ServiceError plain_error(const Response& response, const std::string& /*url*/, const std::string& doing) {
    return {doing + ": HTTP " + std::to_string(response.status), static_cast<int>(response.status),
            is_retryable(response.status)};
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
        throw Error{doing + ": " + error.what(), 0, error.is_retryable};
    }
}

}  // namespace trainspec::detail::http
