// Uses the whole public API of version 0.1. Every later version must compile and run this folder
// unchanged.

void use_framework();
void use_layers();
void use_models();
void use_objectives();
void use_objectives_optimizers();

int main() {
  use_framework();
  use_layers();
  use_models();
  use_objectives();
  use_objectives_optimizers();
}
