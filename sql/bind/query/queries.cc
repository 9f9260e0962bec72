// Binds a declared query.
#include "sql/bind/query/pipeline.h"
#include "sql/bind/routines.h"
#include "sql/bind/schema/options.h"
#include "sql/bind/system/access.h"

namespace tidepool::sql {

Query bind_query(Environment& environment, const syntax::Declaration& declaration) {
  const syntax::Query& written = *declaration.as<syntax::Query>();
  Query query{{declaration.name.text, declaration.name.span}};
  if (written.shape) {
    query.shape = read_choice(environment, *written.shape, {"one", "optional"}) == 0U ? ResultShape::one
                                                                                      : ResultShape::optional;
  }
  Binder binder(environment, query, Context::query);
  binder.declare_parameters(written.parameters);
  query.pipeline = bind_pipeline(binder, written.steps, query.span, Outputs::all).value_or(Pipeline());
  query.access = derive_access(environment.catalog, query);
  return query;
}

}  // namespace tidepool::sql
