// A thread for each pixel. examples/raytrace/cpu.rs does the same in Rust.

float3 operator+(float3 a, float3 b) { return make_float3(a.x + b.x, a.y + b.y, a.z + b.z); }
float3 operator-(float3 a, float3 b) { return make_float3(a.x - b.x, a.y - b.y, a.z - b.z); }
float3 operator*(float3 a, float3 b) { return make_float3(a.x * b.x, a.y * b.y, a.z * b.z); }
float3 operator*(float3 a, float k) { return make_float3(a.x * k, a.y * k, a.z * k); }
float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
float3 cross(float3 a, float3 b) { return make_float3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x); }
float3 normalize(float3 a) { return a * (1 / sqrtf(dot(a, a))); }

struct Ray { float3 origin, direction; };
struct Hit { float distance; float3 normal; const Material* material; };

bool enters(const Bounds& box, Ray ray, float limit) {
    const float3 inverse = make_float3(1 / ray.direction.x, 1 / ray.direction.y, 1 / ray.direction.z);
    const float3 a = (box.low - ray.origin) * inverse, b = (box.high - ray.origin) * inverse;
    const float in = fmaxf(fmaxf(fminf(a.x, b.x), fminf(a.y, b.y)), fmaxf(fminf(a.z, b.z), 0));
    return in <= fminf(fminf(fmaxf(a.x, b.x), fmaxf(a.y, b.y)), fminf(fmaxf(a.z, b.z), limit));
}

void hit_triangle(const Triangle& triangle, const Material& material, Ray ray, Hit& hit) {
    const float3 ab = triangle.corners[1] - triangle.corners[0], ac = triangle.corners[2] - triangle.corners[0];
    const float3 from = ray.origin - triangle.corners[0], p = cross(ray.direction, ac), q = cross(from, ab);
    const float scale = 1 / dot(ab, p), u = dot(from, p) * scale, v = dot(ray.direction, q) * scale;
    const float distance = dot(ac, q) * scale;
    if (!(u >= 0 && v >= 0 && u + v <= 1 && distance > 1e-3f && distance < hit.distance)) return;
    hit = {distance, normalize(triangle.normals[0] * (1 - u - v) + triangle.normals[1] * u + triangle.normals[2] * v), &material};
}

Hit nearest(const Scene& scene, Ray ray) {
    Hit hit = {1e30f, {}, nullptr};
    for (const Instance& instance : scene.instances) {
        const Ray local = {(ray.origin - instance.position) * (1 / instance.scale), ray.direction * (1 / instance.scale)};
        const Bvh* stack[32] = {&instance.mesh->bvh};
        for (int top = 1; top > 0;) {
            const Bvh& node = *stack[--top];
            if (node.tag == Bvh::Tag::Leaf) {
                for (unsigned index : node.Leaf._0) hit_triangle(instance.mesh->triangles[index], instance.material, local, hit);
            } else if (enters(node.Split.bounds, local, hit.distance)) {
                stack[top++] = node.Split.right;
                stack[top++] = node.Split.left;
            }
        }
    }
    return hit;
}

float3 trace(const Scene& scene, Ray ray) {
    float3 filter = make_float3(1, 1, 1);
    for (int bounce = 0; bounce < 4; bounce++) {
        const Hit hit = nearest(scene, ray);
        if (!hit.material) break;
        const float3 point = ray.origin + ray.direction * hit.distance + hit.normal * 0.01f;
        const Material& material = *hit.material;
        float3 colour = make_float3(1, 1, 1);
        switch (material.tag) {
            case Material::Tag::Metal:
                filter = filter * material.Metal.tint;
                [[fallthrough]];
            case Material::Tag::Mirror:
                ray = {point, ray.direction - hit.normal * (2 * dot(ray.direction, hit.normal))};
                continue;
            case Material::Tag::Matte:
                colour = material.Matte._0;
                break;
            case Material::Tag::Tiles:
                colour = material.Tiles._0[unsigned(floorf(point.x) + floorf(point.z) + 1024) % material.Tiles._0.size()];
                break;
        }
        const bool lit = !nearest(scene, {point, scene.sun}).material;
        return filter * colour * (0.25f + (lit ? 0.75f * fmaxf(dot(hit.normal, scene.sun), 0) : 0));
    }
    return filter * (make_float3(0.9f, 0.92f, 1) - make_float3(0.7f, 0.5f, 0.1f) * fmaxf(ray.direction.y, 0));
}

__global__ void render(Scene* scene) {
    const unsigned pixel = blockIdx.x * blockDim.x + threadIdx.x;
    if (pixel >= scene->pixels.size()) return;
    const Camera& camera = scene->camera;
    float3 sum = {};
    for (int sample = 0; sample < 4; sample++) {
        const float x = pixel % scene->width + 0.25f + 0.5f * (sample % 2), y = pixel / scene->width + 0.25f + 0.5f * (sample / 2);
        sum = sum + trace(*scene, {camera.eye, normalize(camera.corner + camera.right * x + camera.down * y)});
    }
    scene->pixels[pixel] = {{(unsigned char)(127.5f * sqrtf(sum.x)), (unsigned char)(127.5f * sqrtf(sum.y)), (unsigned char)(127.5f * sqrtf(sum.z))}};
}
