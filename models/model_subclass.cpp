// How a Model that was copied from a subclass keeps that subclass's overrides.

#include <typeinfo>
#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/registry.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/sequential.h>

namespace cornu {

using namespace internal;

namespace {

bool is_plain(const Model& model) {
  return typeid(model) == typeid(Model) || typeid(model) == typeid(Sequential);
}

}  // namespace

Model::Model(const Model& other)
    : Layer(other), model_(other.model_), whole_(other.whole_for_copy()) {}

Model::Model(Inside /*inside*/, const Model& other) : Layer(other), model_(other.model_) {}

Model& Model::operator=(const Model& other) {
  if (this == &other) return *this;
  if (!is_plain(*this)) {
    fail<StateError>("{} is of a subclass, so no plain Model can be assigned to it.", label());
  }
  std::shared_ptr<const Model> whole = other.whole_for_copy();
  Layer::operator=(other);
  model_ = other.model_;
  whole_ = std::move(whole);
  return *this;
}

std::shared_ptr<const Model> Model::whole_for_copy() const {
  return is_plain(*this) ? whole_ : std::static_pointer_cast<const Model>(share());
}

std::shared_ptr<Object> Model::share() const {
  if (whole_) return whole_->share();
  if (!is_plain(*this)) {
    fail<StateError>(
        "{0} derives straight from a model class, so a copy of it would lose its overrides. Derive "
        "it from ModelOf<{0}>.",
        unqualified_name(typeid(*this)));
  }
  if (model_->sequential) return std::make_shared<Sequential>(Sequential::from(*this));
  return std::make_shared<Model>(*this);
}

std::shared_ptr<Object> Model::blank() const {
  if (whole_) return whole_->blank();
  if (model_->sequential) return std::make_shared<Sequential>(Blank{});
  return std::make_shared<Model>(Blank{});
}

std::string Model::class_name() const {
  if (whole_) return whole_->class_name();
  if (model_->subclassed) return Layer::class_name();
  return model_->sequential ? "Sequential" : "Functional";
}

std::string Model::saved_class_name() const {
  return whole_ ? whole_->saved_class_name() : class_name();
}

std::string_view Model::saved_module() const {
  if (whole_) return whole_->saved_module();
  if (model_->subclassed) return {};
  return model_->sequential ? "keras" : "keras.src.models.functional";
}

bool Model::supports_masking() const { return whole_ && whole_->supports_masking(); }
bool Model::uses_mask() const { return !whole_ || whole_->uses_mask(); }

bool Model::takes_keyword(std::string_view keyword) const {
  return whole_ && whole_->takes_keyword(keyword);
}

bool Model::works_step_by_step(int rank) const {
  return whole_ && whole_->works_step_by_step(rank);
}

// A graph's inputs say which dtypes they take.
bool Model::casts_inputs() const {
  return whole_ ? whole_->casts_inputs() : model_->subclassed && !model_->graph;
}

void Model::moved() const {
  model_->lanes.clear();
  if (whole_) whole_->moved();
}

std::vector<Asset> Model::save_assets() const {
  return whole_ ? whole_->save_assets() : std::vector<Asset>();
}

void Model::load_assets(const std::vector<Asset>& assets) const {
  if (whole_) whole_->load_assets(assets);
}

namespace detail {

ModelSubclass::ModelSubclass(const ModelOptions& options) : Model(Inside{}, options) {
  model_->subclassed = true;
}

ModelSubclass::ModelSubclass(const Tensors& inputs, const Tensors& outputs,
                             const ModelOptions& options)
    : ModelSubclass(options) {
  adopt_graph(*this, inputs, outputs);
  if (!options.trainable) set_trainable(false);
}

ModelSubclass& ModelSubclass::operator=(const ModelSubclass& other) {
  if (this == &other) return *this;
  Layer::operator=(other);
  model_ = other.model_;
  return *this;
}

}  // namespace detail

}  // namespace cornu
