#pragma once

#include <trainspec/platform/kubernetes/client.hpp>
#include <trainspec/platform/kubernetes/inquiry.hpp>
#include <trainspec/platform/kubernetes/rehearsal.hpp>
#include <trainspec/platform/kubernetes/survey.hpp>

namespace trainspec::detail::kubernetes {

inline constexpr Backend backend{
    .platform = on::kubernetes,
    .site = any_site,
    .check = check,
    .render = render,
    .connect = make_client<KubernetesClient>,
    .metrics = MetricRoute::status,
    .metric_file = "/dev/termination-log",
    .survey = [](const SiteQuery& query, const Monitor& /*monitor*/) { return survey(query.context); },
    .inquire = inquire,
    .rehearse = rehearse,
};
inline const bool is_included = include(backend);

}  // namespace trainspec::detail::kubernetes
