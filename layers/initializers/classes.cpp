#include <cornu/layers/internal/classes.h>

#include <cornu/layers/initializers/constant_initializers.h>
#include <cornu/layers/initializers/random_initializers.h>
#include <cornu/layers/initializers/stft.h>
#include <cornu/layers/initializers/variance_scaling.h>

namespace cornu::internal {

void register_initializers() {
  using namespace initializers;
  register_class<Constant>();
  register_class<GlorotNormal>();
  register_class<GlorotUniform>();
  register_class<HeNormal>();
  register_class<HeUniform>();
  register_class<Identity>({"Identity", "IdentityInitializer"});
  register_class<LecunNormal>();
  register_class<LecunUniform>();
  register_class<Ones>({"Ones", "one"});
  register_class<Orthogonal>({"Orthogonal", "OrthogonalInitializer"});
  register_class<RandomNormal>({"RandomNormal", "normal"});
  register_class<RandomUniform>({"RandomUniform", "uniform"});
  register_class<STFT>({"STFT", "STFTInitializer"});
  register_class<TruncatedNormal>();
  register_class<VarianceScaling>();
  register_class<Zeros>({"Zeros", "zero"});
}

}  // namespace cornu::internal
