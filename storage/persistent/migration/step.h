// Runs the host's migration step, for a save or for frame state, and keeps what it says.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "storage/table/content_keys.h"
#include "tidepool/migration.h"

namespace tidepool::detail {

class Connection;

/// What a table is called while a migration replaces or drops it.
std::string set_aside_name(const std::string& table);

class SqlStep final : public MigrationStep {
 public:
  /// Gives a connection, inside a transaction, that has the tables which this SQL names.
  using Connect = std::function<Result<const Connection*>(const std::string& sql)>;

  /// The report and the patch must outlive it.
  SqlStep(std::uint32_t from_version, const MigrationReport& report, const ContentPatch& patch,
          Connect connect)
      : from_version_(from_version), report_(report), patch_(patch), connect_(std::move(connect)) {}

  /// Fails if the step did, or threw.
  Status run(const Callback<void(MigrationStep& step)>& step);
  bool has_changed_rows() const { return has_changed_rows_; }
  bool has_accepted(const std::string& subject) const { return accepted_.contains(subject); }
  /// An indented line for each loss that it has not accepted, each after a line break.
  std::string list_open_losses() const;

  std::uint32_t from_version() const override { return from_version_; }
  const MigrationReport& report() const override { return report_; }
  void execute(const std::string& sql) override;
  void accept_loss(std::string_view subject) override { accepted_.emplace(subject); }
  void fail(Status failure) override;

 private:
  std::uint32_t from_version_;
  const MigrationReport& report_;
  const ContentPatch& patch_;
  Connect connect_;
  std::set<std::string> accepted_;
  Status failure_;
  bool has_changed_rows_ = false;
};

}  // namespace tidepool::detail
