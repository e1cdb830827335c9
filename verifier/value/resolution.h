#pragma once

#include "verifier/value/sources.h"

namespace croq::verifier {

/// Works out `Sources::value_of` for one read.
class Resolution {
 public:
  Resolution(Sources& sources, const Access& read);

  const Datum* run();

 private:
  using Write = Sources::Write;
  /// For one participant of the read.
  using Violation = std::function<Term(Schedule::Query&, const Execution& reader)>;

  /// A write that may be the last. With no `write`, the element is as the caller passed it.
  struct Source {
    const Write* write = nullptr;
    Execution execution;
    /// That it stores the element before the read; later, that no other source does so after it.
    Term when;
  };

  const Datum* attempt(bool is_thorough);
  void add_sources(const Write& write, bool is_thorough, std::vector<Source>& sources);
  /// Returns whether it supplies every execution of the read.
  bool add_source(const Write& write, Execution guess, std::vector<Source>& sources);
  void pick_the_last(std::vector<Source>& sources) const;
  bool comes_first(const Source& source, Term when, bool is_quick);
  bool hides_the_rest(const std::vector<Source>& sources, const Write& write);
  /// Null if they are not of one kind, or their order is not known.
  const Datum* with_steps(const Source& source, const Datum* first);
  /// Null if it cannot be shown which executions count. `none` tells whether any can.
  const Datum* steps_of(const Write& write, const Source& source, bool solves, bool& none);
  bool refutes(const Violation& violation, const Execution& write, bool is_quick = false);
  bool is_impossible(Term formula) const;
  Term touches(const Execution& execution) const;
  const Datum* unknown() const;

  Sources& all_;
  const Schedule& schedule_;
  Data& data_;
  Terms& terms_;
  const Access& read_;
  const Execution reader_;
  const Writers writers_;
  /// Those that may touch the element before the read.
  std::vector<const Write*> stores_;
  std::vector<const Write*> accumulations_;
  Term open_;
};

}  // namespace croq::verifier
