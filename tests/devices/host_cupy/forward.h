// Forwards a call from Cython to a Python function. The few declarations spare us Python's headers.
#include <stddef.h>
#include <stdint.h>

#include <type_traits>

struct Object;
extern "C" {
Object* PyObject_CallFunction(Object* function, const char* format, ...);
Object* Py_BuildValue(const char* format, ...);
int Py_IsInitialized();
long long PyLong_AsLongLong(Object*);
void Py_DecRef(Object*);
void PyErr_Fetch(Object**, Object**, Object**);
void PyErr_Restore(Object*, Object*, Object*);
}

inline Object* widened(Object* value) { return value; }
inline long long widened(long long value) { return value; }

template <Object*& target, class Result, class... Args> Result forward(Args... args) {
  // Memory is also freed while an exception is on its way, and that one must survive the call.
  Object *kind, *error, *traceback;
  PyErr_Fetch(&kind, &error, &traceback);
  const char format[] = {'(', (std::is_pointer_v<Args> ? 'O' : 'L')..., ')', 0};
  // While Python shuts down, CuPy still frees its memory, but the target may be gone.
  Object* result = Py_IsInitialized() ? PyObject_CallFunction(target, format, widened(args)...)
                                      : Py_BuildValue("i", 0);
  if (kind) PyErr_Restore(kind, error, traceback);

  if constexpr (std::is_pointer_v<Result>) {
    return result;
  } else {
    // These are the values after which Cython looks for an exception.
    if (!result) return std::is_same_v<Result, intptr_t> ? 0 : -1;
    Result value = PyLong_AsLongLong(result);
    Py_DecRef(result);
    return value;
  }
}
