#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/google/api.hpp>
#include <trainspec/spec/rules/images.hpp>

// Asks a registry about a tag, by the Open Container Initiative's distribution specification.

namespace trainspec::detail::images {

class Registry {
public:
    Registry(std::string_view repository, Credentials credentials) : credentials_{std::move(credentials)} {
        const rules::ImageParts parts = rules::split_image(repository);
        host_ = parts.host.empty() ? "docker.io" : parts.host;
        path_ = parts.path;
    }

    /// The digest that the tag has now; nothing if there is no such tag. Throws `GoogleError` if that cannot be told.
    [[nodiscard]] std::optional<std::string> digest_of(const std::string& tag) const {
        const http::Response answer = google::with_retries([&] { return ask(tag); }, 4);
        if (answer.status == 404) return std::nullopt;
        std::string digest = answer.header("docker-content-digest");
        if (!rules::is_digest('@' + digest)) throw GoogleError{doing() + ": the answer has no digest", 0, false};
        return digest;
    }

    [[nodiscard]] bool is_googles() const { return google::is_google_registry(host_); }
    [[nodiscard]] const std::string& host() const { return host_; }

private:
    [[nodiscard]] std::string doing() const { return "cannot ask " + host_ + " for the image"; }

    [[nodiscard]] http::Response ask(const std::string& tag) const {
        http::Request request{"HEAD",
                              fmt::format("https://{}/v2/{}/manifests/{}",
                                          host_ == "docker.io" ? "registry-1.docker.io" : host_, path_, tag),
                              {{"Accept",
                                "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, "
                                "application/vnd.docker.distribution.manifest.v2+json, "
                                "application/vnd.docker.distribution.manifest.list.v2+json"}}};
        if (is_googles()) return google::exchange(credentials_, request, doing(), {404});

        http::Response answer;
        try {
            answer = google::send(request, doing(), {401, 404});
        } catch (const GoogleError& error) {
            // As for Docker, only a registry on this machine may do without TLS.
            const std::string name = host_.substr(0, host_.find(':'));
            if (error.http_status() != 0 || (name != "localhost" && name != "127.0.0.1")) throw;
            request.url.erase(4, 1);
            answer = google::send(request, doing(), {401, 404});
        }
        if (answer.status != 401) return answer;
        request.headers.emplace_back("Authorization", meet(answer.header("www-authenticate"), request.url));
        return google::send(request, doing(), {404});
    }

    /// What answers `Basic ...` or `Bearer realm="URL",service="NAME"`.
    [[nodiscard]] std::string meet(const std::string& challenge, const std::string& asked) const {
        const std::string login = stored_login();
        const auto parameter = [&challenge](const std::string& name) {
            const std::size_t start = challenge.find(name + "=\"");
            const std::string rest = start == std::string::npos ? "" : challenge.substr(start + name.size() + 2);
            return rest.substr(0, rest.find('"'));
        };
        if (!challenge.starts_with("Bearer ")) return "Basic " + login;
        http::Request request{.url = fmt::format("{}?service={}&scope={}", parameter("realm"),
                                                 http::quote(parameter("service")),
                                                 http::quote("repository:" + path_ + ":pull"))};
        const bool is_as_safe = request.url.starts_with("https:") || asked.starts_with("http:");
        if (!login.empty() && is_as_safe) request.headers.emplace_back("Authorization", "Basic " + login);
        const Json answer = google::parse_answer(google::fetch(request, doing()), doing());
        return "Bearer " + text_at(answer, answer.contains("token") ? "/token" : "/access_token");
    }

    /// What `docker login` or `podman login` stored in a file; empty if there is none. Credential helpers are not run.
    [[nodiscard]] std::string stored_login() const {
        for (const std::string& file :
             {lookup("REGISTRY_AUTH_FILE").value_or(""),
              lookup("XDG_RUNTIME_DIR").value_or("") + "/containers/auth.json",
              lookup("DOCKER_CONFIG").value_or(lookup("HOME").value_or("") + "/.docker") + "/config.json"}) {
            if (::access(file.c_str(), R_OK) != 0) continue;
            const Json logins = Json::parse(read_file(file), nullptr, false);
            for (const std::string& key :
                 {host_, std::string{host_ == "docker.io" ? "https:~1~1index.docker.io~1v1~1" : host_}}) {
                if (std::string login = text_at(logins, ("/auths/" + key + "/auth").c_str()); !login.empty())
                    return login;
            }
        }
        return "";
    }

    Credentials credentials_;
    std::string host_;
    std::string path_;
};

}  // namespace trainspec::detail::images
