// Writes the code of every plan that the planner benchmark times.
//
//   generate-plans FOLDER SCHEMA STATISTICS
#include <set>

#include "bench/measure.h"
#include "bench/planner/cases.h"
#include "src/base/files.h"
#include "src/compiler/driver/statements.h"
#include "src/compiler/emit/emitter.h"
#include "tidepool/detail/concat.h"

namespace bench {
namespace {

using namespace tidepool;
using detail::concat;
using planner::Rule;

// A plan that is expected to take this many times as long as the chosen one, and over 20 ms, is not waited
// for.
constexpr double kHopelessRatio = 100;
constexpr double kHopelessCost = 2e7;

template <class T>
T required(Result<T> result) {
  require(result.status());
  return *std::move(result);
}

// The operators and their arguments, without the estimates.
std::string shape_of(const planner::Explanation& plan) {
  std::string shape = concat(plan.op, " ", plan.table, " ", plan.detail, "(");
  for (const planner::Explanation& child : plan.children) shape += shape_of(child);
  return shape + ")";
}

std::string outline_of(const planner::Explanation& plan) {
  std::string inside;
  for (const planner::Explanation& child : plan.children)
    inside += concat(inside.empty() ? "" : ", ", outline_of(child));
  return concat(plan.op, plan.table.empty() ? "" : " ", plan.table,
                inside.empty() ? "" : concat("(", inside, ")"));
}

class Generator {
 public:
  Generator(const std::string& schema, const std::string& statistics)
      : compilation_(compiler::compile(schema, required(compiler::read_source(schema)), {}, diagnostics_)) {
    if (!compilation_) require(compiler::compile_failure(diagnostics_));
    std::vector<std::string> misfits;
    statistics_ = planner::Statistics::from_recording(compilation_->catalog(),
                                                      required(Statistics::load(statistics)), misfits);
    is_recorded_ = misfits.empty();
  }

  void add(const Calibration& calibration) {
    entries_ += "  plans.calibrations.emplace_back();\n";
    for (const Probe* probe : {&calibration.query, &calibration.baseline}) {
      planner::Rules rules;
      for (const Rule rule : probe->disabled) rules.disable(rule);
      sql::Query query = bind(probe->text);
      compiler::Routine routine = plan(query, rules);
      if (is_recorded_ && shape_of(routine.explanation).find(probe->op) == std::string::npos)
        require({Code::not_found, concat("the plan of `", probe->text, "` has no ", probe->op)});
      keep(std::move(query), std::move(routine), "calibrations", "");
    }
  }

  // The planner's choice, then each other plan that a forced driver or a rule that is off leads to.
  void add(const std::string& text) {
    entries_ += "  plans.mixed.emplace_back();\n";
    const sql::Query query = bind(text);
    std::set<std::string> shapes;
    double chosen_cost = 0;
    const auto consider = [&](const planner::Rules& rules, const std::string& label) {
      compiler::Routine routine = plan(query, rules);
      const double cost = *routine.explanation.cost;
      if (shapes.empty()) chosen_cost = cost;
      if (cost > kHopelessCost && cost > kHopelessRatio * chosen_cost) return;
      if (shapes.insert(shape_of(routine.explanation)).second)
        keep(query, std::move(routine), "mixed", label);
    };
    consider({}, "");
    for (sql::AliasId driver = 0; driver < query.symbols.aliases.size(); ++driver) {
      planner::Rules driven;
      driven.force_driver(driver);
      const std::string label = concat(query.symbols.aliases[driver].name, " drives");
      consider(driven, label);
      for (const Rule rule :
           {Rule::prefer_scan, Rule::index_probe, Rule::direct_lookup, Rule::hash_join, Rule::bitmap_join,
            Rule::aligned_join, Rule::index_order, Rule::dense_aggregate, Rule::decorrelate}) {
        planner::Rules rules = driven;
        rules.disable(rule);
        consider(rules, concat(label, ", no ", planner::kRuleNames[static_cast<std::size_t>(rule)]));
      }
    }
  }

  void write(const std::string& folder) const {
    const emit::Files files =
        required(emit::generate(compiler::module_of(*compilation_), {"plans.tide", "plans"}));
    require(write_file(folder + "/plans.tide.h", files.header));
    require(write_file(folder + "/plans.tide.cc", files.source));
    require(write_file(
        folder + "/plan_list.cc",
        concat(
            "#include \"bench/measure.h\"\n#include \"bench/planner/cases.h\"\n#include \"plans.tide.h\"\n",
            "bench::GeneratedPlans bench::generated_plans() {\n  auto opened = "
            "::plans::Database::open({});\n",
            "  require(opened.status());\n",
            "  GeneratedPlans plans{std::make_shared<::plans::Database>(*std::move(opened))};\n", entries_,
            "  return plans;\n}\n")));
  }

 private:
  sql::Query bind(const std::string& text) {
    return std::get<sql::Query>(required(compiler::bind_or_name(compilation_->schema, {text}, diagnostics_)));
  }

  compiler::Routine plan(const sql::Query& query, planner::Rules rules) {
    rules.disable(Rule::choose_at_call);
    std::optional<compiler::Routine> routine =
        compiler::compile_routine({compilation_->schema, statistics_, {rules}}, query, diagnostics_);
    if (!routine) require(compiler::compile_failure(diagnostics_));
    return *std::move(routine);
  }

  void keep(sql::Query query, compiler::Routine routine, const char* list, const std::string& label) {
    query.name = routine.program.name = concat("plan_", compilation_->queries.size());
    entries_ +=
        concat("  plans.", list, ".back().push_back({\"", label, "\", \"cost ",
               planner::rounded(*routine.explanation.cost), ": ", outline_of(routine.explanation),
               "\", [](tidepool::Database& database, Checksum& rows) {\n",
               "    return static_cast<::plans::Database&>(database).", query.name, "(rows);\n  }});\n");
    compilation_->schema.queries.push_back(std::move(query));
    compilation_->queries.push_back(std::move(routine));
  }

  sql::Diagnostics diagnostics_;
  std::shared_ptr<compiler::Compilation> compilation_;
  planner::Statistics statistics_;
  bool is_recorded_ = false;
  std::string entries_;
};

}  // namespace
}  // namespace bench

int main(int count, char** arguments) {
  if (count != 4) return 2;
  bench::Generator generator(arguments[2], arguments[3]);
  for (const bench::Calibration& calibration : bench::calibrations()) generator.add(calibration);
  for (const std::string& text : bench::mixed_queries()) generator.add(text);
  generator.write(arguments[1]);
}
