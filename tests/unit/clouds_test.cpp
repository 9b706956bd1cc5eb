#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>

#include <trainspec/azure_ml.hpp>
#include <trainspec/cloud/aws/signing.hpp>
#include <trainspec/sagemaker.hpp>

#include "shared.hpp"
#include "test.hpp"

namespace clouds_test {

using test::Has;
namespace aws = ts::detail::aws;

std::string unquoted(std::string text) {
    for (std::size_t at = 0; (at = text.find('%', at)) != std::string::npos; ++at) {
        text.replace(at, 3, 1, static_cast<char>(std::stoi(text.substr(at + 1, 2), nullptr, 16)));
    }
    return text;
}

/// Reads a vector's request, which is written as it would be sent.
aws::Signable parse_request(const std::string& text) {
    const std::string line = text.substr(0, text.find(" HTTP/1.1"));
    const std::string target = line.substr(line.find(' ') + 1);
    aws::Signable request{line.substr(0, line.find(' ')), target.substr(0, target.find('?'))};
    const std::string query = target.substr(std::min(request.path.size() + 1, target.size()));
    for (const std::string_view pair : ts::detail::split(query, '&')) {
        const std::size_t equals = pair.find('=');
        if (!pair.empty())
            request.query.emplace_back(unquoted(std::string{pair.substr(0, equals)}),
                                       unquoted(std::string{pair.substr(equals + 1)}));
    }
    const std::size_t end = std::min(text.find("\n\n"), text.size());
    const std::string headers = text.substr(text.find('\n') + 1, end - text.find('\n'));
    for (const std::string_view header : ts::detail::split(headers, '\n')) {
        if (header.starts_with(' ')) {
            request.headers.back().second.append("\n").append(header);
        } else if (!header.empty()) {
            request.headers.emplace_back(header.substr(0, header.find(':')), header.substr(header.find(':') + 1));
        }
    }
    request.body_hash = ts::detail::Sha256{}.add(text.substr(std::min(end + 2, text.size()))).hex();
    return request;
}

TEST_CASE("every one of AWS's signing vectors passes", "[shared][signing]") {
    std::string text;
    for (const std::string& line : test::shared_lines("aws/api/sigv4-vectors.json")) text += line;
    const nlohmann::json vectors = nlohmann::json::parse(text);
    CHECK(vectors.size() == 38);
    for (const auto& vector : vectors.items()) {
        CAPTURE(vector.key());
        const nlohmann::json& context = vector.value().at("context");
        const nlohmann::json& login = context.at("credentials");
        const aws::Keys keys{login.at("access_key_id"), login.at("secret_access_key"), login.value("token", "")};
        const aws::Scope scope{
            context.at("region"), context.at("service"),
            aws::signing_time(ts::detail::parse_timestamp(context.at("timestamp")).value_or(ts::detail::Time{}))};
        aws::Signable request = parse_request(vector.value().at("request"));
        // trainspec asks no service at a path that needs this, so the signer leaves it to its caller.
        if (context.at("normalize")) request.path = std::filesystem::path{"/." + request.path}.lexically_normal();
        request.headers.emplace_back("X-Amz-Date", scope.time);
        if (context.at("sign_body")) request.headers.emplace_back("X-Amz-Content-Sha256", request.body_hash);
        if (!keys.token.empty() && !context.value("omit_session_token", false))
            request.headers.emplace_back("X-Amz-Security-Token", keys.token);
        CHECK(aws::authorization(request, scope, keys)
                  .ends_with("Signature=" + vector.value().at("signature").get<std::string>()));
    }
}

constexpr ts::Cluster shape = ts::Cluster{}
                                  .nodes(8, ts::gpus(ts::Accelerator::a100, 8))
                                  .model({.parameters = 7.5e9, .sharding = ts::Sharding::optimizer});

TEST_CASE("one shape gets each cloud's own machine") {
    const ts::Job job = ts::job(ts::checked<shape>, ts::image("123456789012.dkr.ecr.us-east-1.amazonaws.com/trainer:1"),
                                ts::command("train"), ts::aws::role("arn:aws:iam::123456789012:role/training"),
                                ts::azure::compute("ours"));
    CHECK(ts::render::sagemaker(job).at("ResourceConfig").at("InstanceType") == "ml.p4d.24xlarge");
    CHECK(ts::render::azure_ml(job) == Has{"instance_type: \"Standard_ND96asr_v4\""});
    CHECK(ts::render::azure_ml(job) == Has{"compute: \"azureml:ours\""});
    const ts::Job limited =
        job.with(ts::checked<shape, ts::sites::vertex.max_hourly_cost(290).quota(ts::Accelerator::a100, 64)>,
                 ts::aws::subnets("subnet-1"), ts::aws::security_groups("sg-1"));
    CHECK(ts::render::sagemaker(limited).at("VpcConfig").at("Subnets") == nlohmann::json{"subnet-1"});
}

TEST_CASE("the compiler finds the cheapest of the three clouds") {
    constexpr ts::Checked best = ts::cheapest<shape, ts::sites::vertex, ts::sites::sagemaker, ts::sites::azure_ml>;
    double lowest = ts::validate(shape).hourly_cost().usd_per_hour;
    for (const ts::Site& site : {ts::sites::sagemaker, ts::sites::azure_ml})
        lowest = std::min(lowest, ts::validate(shape, site).hourly_cost().usd_per_hour);
    CHECK(best.hourly_cost().usd_per_hour == lowest);
}

}  // namespace clouds_test
