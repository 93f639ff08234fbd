#include <cornu/framework/internal/step/program_cache.h>

#include <algorithm>

#include <cornu/framework/internal/step/derivative.h>
#include <cornu/framework/internal/step/planner.h>
#include <cornu/framework/internal/step/rewrites.h>

namespace cornu::internal::step {

namespace {

void drop_unread(const Graph& graph, std::vector<Recipe>& operands) {
  std::vector<Recipe> read(operands.size());
  const std::vector<int> uses = graph.uses();
  for (Value value = 0; value < graph.size(); ++value) {
    const Node& node = graph[value];
    const bool reads =
        node.code == Code::row || node.code == Code::shared || node.code == Code::product;
    if (reads && uses[value] > 0) read[node.index] = operands[node.index];
  }
  operands = std::move(read);
}

}  // namespace

Program compile(const Graph& traced, const Request& request) {
  Program program;
  std::vector<Recipe>& operands = program.operands;
  for (int source = 0; source < std::ssize(request.wants_source); ++source) {
    operands.push_back({{source}});
  }
  Graph forward = split_products(traced, operands);
  forward = join_products(forward, request.tuning.join_below, operands);
  drop_unread(forward, operands);

  Graph backward;
  if (request.differentiates) {
    std::vector<bool> wanted;
    wanted.reserve(operands.size());
    for (const Recipe& recipe : operands) {
      wanted.push_back(std::any_of(recipe.begin(), recipe.end(), [&](const Piece& piece) {
        return request.wants_source[piece.source];
      }));
    }
    backward = differentiate(forward, request.wants_input, wanted);
  }
  std::vector<int> tape;
  program.forward = plan_pass(fuse_sums(forward), request.tuning.hoists_everything, tape);
  program.backward = plan_pass(fuse_sums(backward), false, tape);
  return program;
}

std::shared_ptr<const Program> ProgramCache::program_for(const Graph& traced,
                                                         const Request& request) {
  const auto search = [&](const Entries& entries) {
    const auto found = std::find_if(entries.begin(), entries.end(), [&](const auto& entry) {
      return entry->request == request && entry->traced == traced;
    });
    return found != entries.end() ? *found : nullptr;
  };
  std::shared_ptr<Entry> entry = entries_.read(search);
  if (!entry) {
    entries_.update([&](Entries& entries) {
      entry = search(entries);
      if (entry) return;
      entry = std::make_shared<Entry>();
      entry->traced = traced;
      entry->request = request;
      entry->program = compile(traced, request);
      const auto staler = [](const auto& a, const auto& b) { return a->last_used < b->last_used; };
      if (entries.size() == kMostPrograms) {
        entries.erase(std::min_element(entries.begin(), entries.end(), staler));
      }
      entries.push_back(entry);
    });
  }
  entry->last_used = ++clock_;
  return {entry, &entry->program};
}

std::size_t ProgramCache::size() const {
  return entries_.read([](const Entries& entries) { return entries.size(); });
}

}  // namespace cornu::internal::step
