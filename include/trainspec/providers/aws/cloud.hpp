#pragma once

#include <memory>
#include <string>

#include <trainspec/cloud/cloud.hpp>
#include <trainspec/providers/aws/ecr.hpp>
#include <trainspec/providers/aws/s3.hpp>
#include <trainspec/providers/aws/schemes.hpp>

namespace trainspec::detail::aws {

inline constexpr Service secrets_manager{"secretsmanager", "secretsmanager", "SECRETS_MANAGER", "secretsmanager"};

inline std::string read_secret(const std::string& arn) {
    const Monitor monitor;
    const Session session;
    const Json answer = with_retries(monitor, [&] {
        return session.call(secrets_manager, std::string{arn_part(arn, 3)}, "GetSecretValue", {{"SecretId", arn}},
                            "cannot read it from Secrets Manager", monitor);
    });
    if (answer.contains("SecretString")) return text_at(answer, "/SecretString");
    return from_base64(text_at(answer, "/SecretBinary")).value_or("");
}

inline constexpr Cloud cloud{
    .scheme = uri_scheme.name,
    .open_store = [](const Monitor& monitor) -> std::unique_ptr<ObjectStore> { return std::make_unique<S3>(monitor); },
    .registry = {.owns = is_ecr, .ask = ask_ecr, .command = "docker login", .password = ecr_password, .user = "AWS"},
    .secrets = {secret_scheme.name, read_secret},
};
inline const bool is_cloud_included = include(cloud);

}  // namespace trainspec::detail::aws
