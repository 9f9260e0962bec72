// Writes each sample as a script, for generate-scripts to turn into code. Their tables are filled by the
// interpreter.
//
//   write-sample FOLDER
#include <fstream>

#include "tests/differential/sample.h"

int main(int count, char** arguments) {
  using namespace tidepool::differential;
  if (count != 2) return 2;
  for (const Sample& sample : kSamples) {
    const Trial trial = make_trial(sample.seed, sample.queries);
    std::ofstream script(text({arguments[1], "/", sample.name(), ".script"}), std::ios::binary);
    script << tidepool_schema(trial.tables, sample.storage, true) << "---\n";
    for (const Query& statement : trial.statements) {
      if (statement.is_compiled) script << "> " << statement.text << "\n";
    }
    if (!script.flush()) return 1;
  }
}
