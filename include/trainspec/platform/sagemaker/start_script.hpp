#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/platform/ending.hpp>
#include <trainspec/platform/entry_script.hpp>
#include <trainspec/platform/process_script.hpp>
#include <trainspec/platform/sagemaker/job_files.hpp>
#include <trainspec/providers/aws/shape_rules.hpp>
#include <trainspec/workspace/image/program.hpp>

namespace trainspec::detail::sagemaker {

/// The first line of each host's log starts with this, since nothing else tells a reader of the logs which role a host
/// has.
inline constexpr std::string_view host_marker = "trainspec: this host is ";

inline constexpr const char* read_config = R"sh(trainspec_base=${SAGEMAKER_BASE_DIR:-/opt/ml}
trainspec_config=$(tr -d ' \t\r\n"' <"$trainspec_base/input/config/resourceconfig.json") || exit
trainspec_field() { echo "$trainspec_config" | sed -n "s/.*[{,]$1:\([^,}]*\).*/\1/p"; }
trainspec_group() {
  echo "$trainspec_config" | tr '{}' '\n\n' | sed -n "/$1/"'s/.*hosts:\[\([^]]*\)\].*/\1/p' | sed 1q | tr , '\n' | sort -t - -k 2,2n
}
trainspec_some() { echo "$trainspec_hosts" | sed -n "$1,$2p"; }
trainspec_list() { trainspec_some "$1" "$2" | sed "s/.*/\"&:$3\"/" | tr '\n' , | sed 's/,$//'; }
trainspec_fail() {
  trainspec_said=$(cat "$trainspec_base/output/failure" 2>/dev/null)
  echo "$trainspec_name $1${trainspec_said:+: $trainspec_said}" >"$trainspec_base/output/failure"
}
)sh";

/// The names of other hosts may not resolve at first, and AWS's toolkit waits 15 minutes for them too.
inline constexpr const char* find_own_node =
    R"sh(trainspec_own=$(trainspec_field current_host) trainspec_leader=$(trainspec_some 1 1) trainspec_tries=0
export TRAINSPEC_NODE_RANK=0
for trainspec_host in $trainspec_hosts; do
  [ "$trainspec_host" != "$trainspec_own" ] || break
  TRAINSPEC_NODE_RANK=$((TRAINSPEC_NODE_RANK + 1))
done
for trainspec_host in $trainspec_hosts; do
  until getent ahosts "$trainspec_host" >/dev/null 2>&1 || [ $? = 127 ] || [ $trainspec_tries = 900 ]; do
    trainspec_tries=$((trainspec_tries + 1)); sleep 1
  done
done
trainspec_device=$(trainspec_field network_interface_name)
)sh";

/// The program is a child, so that the script is left to tell why it failed. A trapped signal ends a wait early.
/// SIGUSR1 says that the chief has finished, and SIGUSR2 that this host's time after that is over.
inline constexpr const char* start_program = R"sh(trainspec_over= trainspec_cut= trainspec_stopping= trainspec_child=
trap 'trainspec_again=1 trainspec_stopping=1; kill -TERM $trainspec_child 2>/dev/null' TERM INT
trap 'trainspec_again=1 trainspec_over=1' USR1
trap 'trainspec_again=1 trainspec_cut=1; kill -TERM $trainspec_child 2>/dev/null' USR2
"$@" & trainspec_child=$!
)sh";

/// A program that exits with 0 on SIGTERM has not finished, and SageMaker would take the job for completed.
inline constexpr const char* await_program =
    R"sh(while trainspec_again=; wait $trainspec_child; trainspec_status=$?; [ -n "$trainspec_again" ]; do :; done
[ -z "$trainspec_stopping" ] || [ -n "$trainspec_over" ] || { trainspec_fail 'was stopped before it had finished'; exit 143; }
)sh";

inline constexpr const char* finish =
    R"sh([ $trainspec_status = 0 ] || trainspec_fail "exited with status $trainspec_status"
exit $trainspec_status
)sh";

/// Whether SageMaker takes the text as one word of an entry point or of its arguments.
inline bool is_plain_word(std::string_view word) {
    return count_characters(word) <= 256 && !rules::has_control(word) &&
           !holds_any(word, {"\u0085", "\u2028", "\u2029"});
}

inline bool is_plain_variable(const NamedText& variable) { return count_characters(variable.value) <= 512; }

/// SageMaker gives every host the same command and the same variables. This script finds the host's place in
/// resourceconfig.json, and needs a POSIX shell with `sed`, `sort` and `tr`.
class StartScript {
public:
    /// The shape and the settings must outlive it.
    StartScript(const Checked& shape, const Settings& settings, std::string checkpoint_uri)
        : shape_{shape}, settings_{settings}, checkpoint_uri_{std::move(checkpoint_uri)} {
        const std::vector<std::string> program = images::program_in_image(settings);
        const std::vector<std::string> all = images::container_command(settings, starter());
        before_.assign(all.begin(), all.end() - std::ssize(program));
        for (const std::string& word : restore_shell_variables(settings)) before_.push_back(word);
        arguments_ = program;
        arguments_.insert(arguments_.end(), settings.args.begin(), settings.args.end());
        if (arguments_.size() <= 100 && std::all_of(arguments_.begin(), arguments_.end(), is_plain_word)) return;
        before_.insert(before_.end(), arguments_.begin(), arguments_.end());
        arguments_.clear();
    }

    /// The words that follow the script. There are none if SageMaker would not take them, and then the script holds
    /// them.
    [[nodiscard]] const std::vector<std::string>& arguments() const { return arguments_; }

    [[nodiscard]] std::string text() const {
        std::string script = read_config + list_hosts() + find_own_node + take_role() + export_variables();
        if (!before_.empty()) {
            script += "set --";
            for (const std::string& word : before_) script += ' ' + quote_sh(word);
            script += " \"$@\"\n";
        }
        const int first = first_to_stop();
        if (first == running_replicas(shape_)) return script + start_program + await_program + finish;
        return script + need_perl + start_program + listen_for_the_end(first) + await_program +
               end_with_the_chief(first) + finish;
    }

private:
    /// Each host listens on a port of its own, counted from this one.
    static constexpr int first_ending_port = 2300;

    static constexpr const char* need_perl =
        "command -v perl >/dev/null || { trainspec_fail 'needs perl in the image, to end with the chief'; exit 127; "
        "}\n";

    [[nodiscard]] ReplicaStart start_of(Role role) const {
        return {shape_,
                settings_,
                {role, LateText::variable("trainspec_index"), LateText::variable("TRAINING_JOB_NAME"), "0",
                 LateText::variable("TRAINSPEC_NODE_RANK")}};
    }

    /// Empty for one process, which this script starts by itself.
    [[nodiscard]] std::vector<std::string> starter() const {
        if (settings_.processes() == 1) return {};
        const Hardware hardware = shape_.hardware(shape_.replicas(Role::worker) != 0 ? Role::worker : Role::chief);
        return process_starter(settings_, start_of(Role::chief).process_variables(local_rank_in_script(settings_)),
                               hardware.accelerator, hardware.accelerator_count);
    }

    /// In the order of their ranks.
    [[nodiscard]] std::string list_hosts() const {
        if (!aws::needs_instance_groups(make_plan(shape_.cluster(), shape_.site())))
            return "trainspec_hosts=$(trainspec_group hosts)\n";
        std::string groups;
        for (const Role role : running_roles) {
            if (shape_.replicas(role) != 0)
                groups += fmt::format("trainspec_group instance_group_name:{};", to_string(role));
        }
        return "trainspec_hosts=$(" + groups + ")\n";
    }

    [[nodiscard]] std::string take_role() const {
        const Hosts hosts{LateText::variable("trainspec_leader"), LateText::number(trainer_port),
                          [](Role role) { return LateText::variable(fmt::format("trainspec_{}s", to_string(role))); }};
        std::string lists;
        std::string branches;
        int first = 0;
        for (const Role role : running_roles) {
            const int end = first + shape_.replicas(role);
            if (end == first) continue;
            lists += fmt::format("trainspec_{}s=$(trainspec_list {} {} {})\n", to_string(role), first + 1, end,
                                 trainer_port);
            branches += fmt::format(
                "{} [ $TRAINSPEC_NODE_RANK -lt {} ]; then\n  trainspec_index=$((TRAINSPEC_NODE_RANK - {})); "
                "trainspec_name={}-$trainspec_index\n  {}\n",
                first == 0 ? "if" : "elif", end, first, to_string(role),
                export_command(start_of(role).cluster_variables(hosts), quote_sh));
            first = end;
        }
        return fmt::format(
            "{}{}else\n  trainspec_name=$trainspec_own; trainspec_fail 'has no role in this job'; exit 1\nfi\necho "
            "\"{}$trainspec_name\"\n",
            lists, branches, host_marker);
    }

    /// The job's own variables are in the request, but for those that are too long for it.
    [[nodiscard]] std::string export_variables() const {
        const LateText base = LateText::variable("trainspec_base");
        LateVariables all{{"PYTHONUNBUFFERED", "1", true},
                          {"AIP_MODEL_DIR", base + "/model/"},
                          {"AIP_CHECKPOINT_DIR", base + "/checkpoints/"},
                          {"AIP_TENSORBOARD_LOG_DIR", base + "/output/tensorboard/"},
                          {"TRAINSPEC_CHECKPOINT_URI", checkpoint_uri_}};
        for (const Dataset& dataset : settings_.datasets) {
            all.push_back({dataset_variable(dataset.name),
                           dataset.uri.empty() ? LateText{dataset.path} : base + ("/input/data/" + dataset.name)});
        }
        if (shape_.cluster().has_fast_network_ &&
            aws::efa_interfaces_of(shape_.hardware(Role::chief).machine_type) != 0)
            all.push_back({"FI_PROVIDER", "efa", true});
        std::erase_if(all, [this](const LateVariable& one) { return settings_.sets_variable(one.name); });
        if (settings_.processes() == 1) append(all, start_of(Role::chief).process_variables("0"));
        for (const NamedText& variable : settings_.env) {
            if (!is_plain_variable(variable)) all.push_back({variable.name, variable.value});
        }
        return "export NCCL_SOCKET_IFNAME=\"${NCCL_SOCKET_IFNAME-$trainspec_device}\" "
               "GLOO_SOCKET_IFNAME=\"${GLOO_SOCKET_IFNAME-$trainspec_device}\"\n" +
               export_command(all, quote_sh) + '\n';
    }

    /// SageMaker waits for every host, so those from this rank on, which never end by themselves, must be stopped.
    [[nodiscard]] int first_to_stop() const {
        return Ending::of(shape_, settings_).awaits(Role::worker) ? 1 + shape_.replicas(Role::worker) : 1;
    }

    /// A shell cannot listen on a port. Perl can, and every image that is based on Debian or Ubuntu has it.
    [[nodiscard]] std::string listen_for_the_end(int first) const {
        const Ending ending = Ending::of(shape_, settings_);
        return fmt::format(R"sh(if [ $TRAINSPEC_NODE_RANK -ge {} ]; then
  case $trainspec_name in evaluator-*) trainspec_wait={};; *) trainspec_wait={};; esac
  (perl -MIO::Socket::INET -e 'IO::Socket::INET->new(LocalPort => shift, Listen => 1, ReuseAddr => 1)->accept' $(({} + TRAINSPEC_NODE_RANK)) &&
    kill -USR1 $$ && sleep $trainspec_wait && kill -USR2 $$ && sleep 30 && kill -KILL $trainspec_child) >/dev/null 2>&1 &
fi
)sh",
                           first, (ending.awaits(Role::evaluator) ? ending.wait : Ending::linger).count(),
                           Ending::linger.count(), first_ending_port);
    }

    /// A host whose program has succeeded stays for the chief's call, which would otherwise be repeated in vain.
    /// Parameter servers and their workers may crash for lack of the chief, but an evaluator's crash is a failure.
    [[nodiscard]] std::string end_with_the_chief(int first) const {
        return fmt::format(R"sh(if [ $TRAINSPEC_NODE_RANK = 0 ] && [ -z "$trainspec_stopping" ]; then
  perl -MIO::Socket::INET -e '$port = shift; for (@ARGV) {{ sleep 1 until IO::Socket::INET->new(PeerAddr => "$_:$port", Timeout => 5) || $tries++ > 60; $port++ }}' {} $(trainspec_some {} {})
elif [ $TRAINSPEC_NODE_RANK -ge {} ]; then
  while [ $trainspec_status = 0 ] && [ -z "$trainspec_over$trainspec_stopping" ]; do sleep 1; done
  case $trainspec_cut$trainspec_stopping:$trainspec_over:$trainspec_name in
    1*:1:ps-* | :1:[pw]*) exit 0;;
    1*:1:*) echo "trainspec: $trainspec_name had to be stopped after the chief had finished" >&2; exit 0;;
  esac
fi
)sh",
                           first_ending_port + first, first + 1, running_replicas(shape_), first);
    }

    const Checked& shape_;
    const Settings& settings_;
    std::string checkpoint_uri_;
    std::vector<std::string> before_;  ///< The words that the script puts before its arguments.
    std::vector<std::string> arguments_;
};

/// Joins the words up to `--` and runs them as a script, in which `printf` turns escapes back into their bytes.
inline constexpr std::string_view script_loader =
    R"sh(trainspec_script=; while [ "$1" != -- ]; do trainspec_script=$trainspec_script$1; shift; done; shift; eval "$(printf %b "$trainspec_script")")sh";

/// The entry point that runs the script. SageMaker takes 100 words of 256 characters each, and no line break.
inline std::vector<std::string> entry_point(std::string_view script) {
    std::string escaped;
    for (const char c : script) {
        escaped += c == '\\'                       ? "\\\\"
                   : c == '\n'                     ? "\\n"
                   : is_control(c) || !is_ascii(c) ? fmt::format("\\0{:03o}", static_cast<unsigned char>(c))
                                                   : std::string(1, c);
    }
    std::vector<std::string> words{"sh", "-c", std::string{script_loader}, "sh"};
    for (std::size_t at = 0; at < escaped.size(); at += 256) words.push_back(escaped.substr(at, 256));
    words.emplace_back("--");
    return words;
}

}  // namespace trainspec::detail::sagemaker
