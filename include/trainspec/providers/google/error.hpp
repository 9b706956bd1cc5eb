#pragma once

#include <initializer_list>
#include <string>
#include <utility>

#include <trainspec/detail/json.hpp>
#include <trainspec/net/http.hpp>
#include <trainspec/net/service_error.hpp>

namespace trainspec::detail::google {

/// The role that a call to this URL needs.
inline std::string role_for(const std::string& url) {
    constexpr std::pair<const char*, const char*> roles_by_path[] = {
        {"/storage/v1/b?", "roles/storage.admin on the project"},
        {"/storage/v1/", "roles/storage.objectUser on the bucket"},
        {"/manifests/", "roles/artifactregistry.reader"},
        {"/secrets/", "roles/secretmanager.secretAccessor on the secret"},
        {"Jobs", "roles/aiplatform.user, and roles/iam.serviceAccountUser on the job's service account"},
        {"/builds", "roles/cloudbuild.builds.editor"},
        {"/entries:list", "roles/logging.viewer"},
        {":generateAccessToken", "roles/iam.serviceAccountTokenCreator"},
        {"/nodes/", "roles/tpu.viewer"},
    };
    for (const auto& [path, role] : roles_by_path) {
        if (url.find(path) != std::string::npos) return role;
    }
    return "";
}

/// Too few machines are allowed. Unlike a limit on the rate of calls, that does not pass by itself.
inline bool lacks_quota(const Json& body) {
    return text_at(body, "/error/message").find("exceed quota limits") != std::string::npos;
}

/// What most often mends the error; empty if nothing is known.
inline std::string cure_for(const Json& body, int status, const std::string& url) {
    const Json::json_pointer details{"/error/details"};
    for (const Json& detail : body.contains(details) ? body[details] : Json::array()) {
        const std::string reason = text_at(detail, "/reason");
        if (reason == "SERVICE_DISABLED") {
            return "enable the API with gcloud services enable " + text_at(detail, "/metadata/service");
        }
        if (reason == "BILLING_DISABLED") return "link a billing account to the project";
    }
    if (status == 401 || text_at(body, "/error") == "invalid_grant") {
        return "log in again with gcloud auth application-default login, or renew the key";
    }
    if (status == 403 && !role_for(url).empty()) {
        return "check the project's id, and that the caller has " + role_for(url);
    }
    if (lacks_quota(body))
        return "ask for more of that quota under IAM & Admin in the console, or use another region or machine";
    return status == 429 ? "wait, or ask for more quota under IAM & Admin in the console" : "";
}

inline GoogleError error_from(const http::Response& response, const std::string& url, const std::string& doing) {
    const Json body = Json::parse(response.body, nullptr, false);
    const auto status = static_cast<int>(response.status);
    std::string what = doing + ": HTTP " + std::to_string(status);
    // The token services answer in OAuth's form, and the rest in Google's.
    for (const char* place : {"/error/message", "/error", "/error_description"}) {
        if (const std::string text = text_at(body, place); !text.empty()) what += ": " + text;
    }
    if (const std::string cure = cure_for(body, status, url); !cure.empty()) what += " (likely cure: " + cure + ')';
    GoogleError error{what, status, http::may_pass(status) && !lacks_quota(body)};
    if (status == 429) error.classify_(SubmitFailure::no_capacity);
    return error;
}

/// Google's answers are objects. Anything else is a proxy's, or was cut short.
inline Json parse_answer(const std::string& body, const std::string& doing) {
    try {
        Json answer = parse_json(body);
        if (!answer.is_object()) throw FormatError{"it is not an object"};
        return answer;
    } catch (const FormatError& error) {
        throw GoogleError{doing + ": the answer is unreadable: " + error.what(), 0, true};
    }
}

/// A successful answer, or one with an `expected` status. Anything else throws `GoogleError`, which starts with
/// `doing`.
inline http::Response send(const http::Request& request, const std::string& doing,
                           std::initializer_list<long> expected = {}) {
    return http::ask(request, doing, expected, error_from);
}

/// The body of a successful answer.
inline std::string fetch(const http::Request& request, const std::string& doing) { return send(request, doing).body; }

}  // namespace trainspec::detail::google
