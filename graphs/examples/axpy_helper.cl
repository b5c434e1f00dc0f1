typedef float real;

real scale_and_add(real a, real x, real y)
{
    return a * x + y;
}
