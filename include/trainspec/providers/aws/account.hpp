#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <trainspec/detail/numbers.hpp>
#include <trainspec/net/retry.hpp>
#include <trainspec/providers/aws/session.hpp>

namespace trainspec::detail::aws {

inline constexpr Service service_quotas{"servicequotas", "servicequotas", "SERVICE_QUOTAS", "ServiceQuotasV20190624"};
inline constexpr Service price_list{"api.pricing", "pricing", "PRICING", "AWSPriceListService"};

/// What AWS tells of the user's account in one region.
struct Account {
    const Session& session;
    std::string region;
    const Monitor& monitor;

    /// Its twelve digits. Any keys may ask for them.
    [[nodiscard]] std::string id() const {
        const std::string answer =
            session
                .send({sts,
                       region,
                       "cannot log in to AWS",
                       {.method = "POST", .headers = {{"Content-Type", "application/x-www-form-urlencoded"}}},
                       "Action=GetCallerIdentity&Version=2011-06-15"},
                      monitor)
                .body;
        return Xml{answer}.text("Account");
    }

    /// What follows an instance type in the name of its quota.
    static std::string quota_suffix(bool is_spot) {
        return is_spot ? " for spot training job usage" : " for training job usage";
    }

    /// How many instances of each type training jobs may use at once. The defaults are listed apart from the values
    /// that have been applied to the account, and take many calls, so they are read only if a `wanted` type needs them.
    [[nodiscard]] std::map<std::string, int> training_quotas(bool is_spot,
                                                             const std::vector<std::string>& wanted) const {
        const std::string suffix = quota_suffix(is_spot);
        std::map<std::string, int> limits;
        for (const char* operation : {"ListServiceQuotas", "ListAWSDefaultServiceQuotas"}) {
            if (std::all_of(wanted.begin(), wanted.end(),
                            [&limits](const std::string& type) { return limits.contains(type); }))
                break;
            for_each(service_quotas, region, operation, {{"ServiceCode", "sagemaker"}}, "Quotas",
                     [&](const Json& quota) {
                         const std::string name = text_at(quota, "/QuotaName");
                         if (name.ends_with(suffix) && quota.value("Value", Json{}).is_number())
                             limits.emplace(name.substr(0, name.size() - suffix.size()),
                                            static_cast<int>(std::clamp(quota.at("Value").get<double>(), 0.0, 1e7)));
                     });
        }
        return limits;
    }

    /// The on-demand US dollars an hour of each type. A product's usage type reads `USE1-Train:ml.g5.2xlarge`.
    [[nodiscard]] std::map<std::string, double> training_prices() const {
        const auto filter = [](const char* field, const std::string& value) {
            return Json{{"Type", "TERM_MATCH"}, {"Field", field}, {"Value", value}};
        };
        const Json question = {{"ServiceCode", "AmazonSageMaker"},
                               {"Filters", {filter("regionCode", region), filter("component", "Training")}}};
        std::map<std::string, double> hourly;
        // The price list of all regions is served from only a few.
        for_each(price_list, "us-east-1", "GetProducts", question, "PriceList", [&](const Json& text) {
            const Json product = Json::parse(text_at(text, ""), nullptr, false);
            const std::string usage = '-' + text_at(product, "/product/attributes/usagetype");
            if (usage.find("-Train:") == std::string::npos) return;
            for (const Json& term : product.value("/terms/OnDemand"_json_pointer, Json::object())) {
                for (const Json& rate : term.value("priceDimensions", Json::object())) {
                    if (const std::optional<double> usd = read_real(text_at(rate, "/pricePerUnit/USD")); usd > 0.0)
                        hourly[usage.substr(usage.find(':') + 1)] = *usd;
                }
            }
        });
        return hourly;
    }

private:
    void for_each(const Service& service, const std::string& in_region, const std::string& operation, Json question,
                  const char* key, const std::function<void(const Json&)>& visit) const {
        question["MaxResults"] = 100;
        do {
            const Json page = with_retries(monitor,
                                           [&] {
                                               return session.call(service, in_region, operation, question,
                                                                   "cannot call " + operation, monitor);
                                           },
                                           {5});
            for (const Json& element : page.value(key, Json::array())) visit(element);
            question["NextToken"] = text_at(page, "/NextToken");
        } while (!text_at(question, "/NextToken").empty());
    }
};

}  // namespace trainspec::detail::aws
