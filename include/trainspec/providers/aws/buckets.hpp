#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <trainspec/cloud/object_store.hpp>
#include <trainspec/net/retry.hpp>
#include <trainspec/providers/aws/session.hpp>

namespace trainspec::detail::aws {

inline constexpr Service s3{"s3", "s3", "S3"};

/// Sends requests to buckets, each in its own region, and repeats them through passing failures.
class Buckets {
public:
    /// The region is where a bucket is looked for first.
    Buckets(Session session, Monitor monitor, const std::string& region = {})
        : session_{std::move(session)},
          monitor_{std::move(monitor)},
          region_{region.empty() ? session_.config().region() : region} {
        if (region_.empty()) region_ = "us-east-1";
    }

    /// The request's path is left empty; `place` gives it. An answer with one of the `expected` statuses is no error.
    [[nodiscard]] http::Response ask(const ObjectPath& place, const Signable& request, const std::string& doing,
                                     const std::string& body = {}, std::vector<long> expected = {}) const {
        if (!rules::is_word(place.bucket, "._-")) throw AwsError{doing + ": no bucket can have that name", 0, false};
        expected.insert(expected.end(), {301, 307, 400});  // These may name the bucket's region.
        return with_retries(monitor_, [&] {
            http::Response answer = send(place, request, doing, body, expected);
            if (const std::string region = region_named_in(answer);
                !region.empty() && region != region_of(place.bucket)) {
                regions_[place.bucket] = region;
                answer = send(place, request, doing, body, expected);
            }
            // Completing an upload can fail after its status has been sent.
            const bool fails_late = request.method == "POST" && !Xml{answer.body}.all("Error").empty() && answer.ok();
            if (fails_late || answer.status == 301 || answer.status == 307 || answer.status == 400)
                refuse(answer, doing);
            return answer;
        });
    }

    /// Makes the bucket unless it is there. It must be that account's, since anybody could have taken its name.
    void make_sure_of(const std::string& bucket, const std::string& account) const {
        const ObjectPath place{"s3", bucket, ""};
        const std::string doing = "cannot use the bucket " + bucket + " (output_dir names another)";
        if (ask(place, {.method = "HEAD", .headers = {{"X-Amz-Expected-Bucket-Owner", account}}}, doing, "", {404})
                .ok())
            return;
        monitor_.tell("making the bucket " + bucket);
        const std::string body = region_ == "us-east-1" ? ""
                                                        : "<CreateBucketConfiguration><LocationConstraint>" + region_ +
                                                              "</LocationConstraint></CreateBucketConfiguration>";
        const http::Response answer =
            ask(place, {.method = "PUT", .headers = {{"Content-Type", "application/xml"}}}, doing, body, {409});
        if (!answer.ok() && Xml{answer.body}.text("Code") != "BucketAlreadyOwnedByYou") refuse(answer, doing);
    }

private:
    [[nodiscard]] std::string region_of(const std::string& bucket) const {
        return regions_.contains(bucket) ? regions_.at(bucket) : region_;
    }

    static std::string region_named_in(const http::Response& answer) {
        if (answer.ok()) return "";
        const std::string header = answer.header("x-amz-bucket-region");
        return header.empty() ? Xml{answer.body}.text("Region") : header;
    }

    /// A certificate for `*.s3.REGION` does not cover a name with dots, and other stores seldom have a host for each
    /// bucket.
    [[nodiscard]] http::Response send(const ObjectPath& place, Signable request, const std::string& doing,
                                      const std::string& body, const std::vector<long>& expected) const {
        const std::string region = region_of(place.bucket);
        std::string endpoint = session_.config().endpoint(s3, region);
        request.path = '/' + place.name;
        if (session_.config().chosen_endpoint(s3) || !rules::is_lower_word(place.bucket, "-")) {
            request.path = '/' + place.bucket + (place.name.empty() ? "" : request.path);
        } else {
            endpoint.insert(std::string_view{"https://"}.size(), place.bucket + '.');
        }
        return session_.send({s3, region, doing, std::move(request), body, endpoint, expected}, monitor_);
    }

    [[noreturn]] static void refuse(const http::Response& answer, const std::string& doing) {
        throw error_of(answer, "", doing);
    }

    Session session_;
    Monitor monitor_;
    std::string region_;
    mutable std::map<std::string, std::string> regions_;
};

}  // namespace trainspec::detail::aws
