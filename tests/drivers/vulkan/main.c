// Computes a texture and vertices, makes the texture's levels by blits, and draws with depth and
// blending. It takes the three shaders as SPIR-V files, and prints the picture's bytes.

#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan.h>

#define CHECK(call) ((call) == VK_SUCCESS ? 0 : (fprintf(stderr, "%s failed\n", #call), exit(1), 0))
#define INFO(type, kind, ...) &(Vk##type){.sType = VK_STRUCTURE_TYPE_##kind, __VA_ARGS__}

// The texture's sides are no powers of two, and its levels pass through both tile modes.
enum { SIDE = 256, WIDTH = 200, HEIGHT = 136, LEVELS = 8 };

// Bytes would be exported as halves, whose rounding towards zero adds up from level to level.
static const VkFormat TEXELS = VK_FORMAT_R32G32B32A32_SFLOAT;

static VkPhysicalDevice chip;
static VkDevice device;
static VkCommandBuffer commands;

static VkDeviceMemory allocate(VkMemoryRequirements needs, VkMemoryPropertyFlags flags) {
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(chip, &memory);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) || (memory.memoryTypes[type].propertyFlags & flags) != flags)
        type++;
    VkDeviceMemory result;
    CHECK(vkAllocateMemory(device, INFO(MemoryAllocateInfo, MEMORY_ALLOCATE_INFO, .allocationSize = needs.size, .memoryTypeIndex = type), NULL, &result));
    return result;
}

static VkBuffer new_buffer(VkDeviceSize size, VkBufferUsageFlags usage, void **mapped) {
    VkBuffer buffer;
    VkMemoryRequirements needs;
    CHECK(vkCreateBuffer(device, INFO(BufferCreateInfo, BUFFER_CREATE_INFO, .size = size, .usage = usage), NULL, &buffer));
    vkGetBufferMemoryRequirements(device, buffer, &needs);
    VkDeviceMemory memory = allocate(needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    CHECK(vkBindBufferMemory(device, buffer, memory, 0));
    CHECK(vkMapMemory(device, memory, 0, size, 0, mapped));
    return buffer;
}

static VkImageSubresourceRange levels_of(VkFormat format, uint32_t levels) {
    return (VkImageSubresourceRange){format == VK_FORMAT_D32_SFLOAT ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT, 0, levels, 0, 1};
}

// It stays in the general layout.
static VkImage new_image(VkFormat format, uint32_t width, uint32_t height, uint32_t levels, VkImageUsageFlags usage) {
    VkImage image;
    VkMemoryRequirements needs;
    CHECK(vkCreateImage(device, INFO(ImageCreateInfo, IMAGE_CREATE_INFO, .imageType = VK_IMAGE_TYPE_2D, .format = format,
        .extent = {width, height, 1}, .mipLevels = levels, .arrayLayers = 1, .samples = 1, .usage = usage), NULL, &image));
    vkGetImageMemoryRequirements(device, image, &needs);
    CHECK(vkBindImageMemory(device, image, allocate(needs, 0), 0));
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 1,
        INFO(ImageMemoryBarrier, IMAGE_MEMORY_BARRIER, .newLayout = VK_IMAGE_LAYOUT_GENERAL, .image = image, .subresourceRange = levels_of(format, levels)));
    return image;
}

static VkImageView new_view(VkImage image, VkFormat format, uint32_t levels) {
    VkImageView view;
    CHECK(vkCreateImageView(device, INFO(ImageViewCreateInfo, IMAGE_VIEW_CREATE_INFO, .image = image, .viewType = VK_IMAGE_VIEW_TYPE_2D,
        .format = format, .subresourceRange = levels_of(format, levels)), NULL, &view));
    return view;
}

static VkPipelineShaderStageCreateInfo read_stage(const char *path, VkShaderStageFlagBits stage) {
    static uint32_t code[1 << 14];
    FILE *file = fopen(path, "rb");
    size_t size = file ? fread(code, 1, sizeof code, file) : 0;
    VkShaderModule module;
    CHECK(vkCreateShaderModule(device, INFO(ShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO, .codeSize = size, .pCode = code), NULL, &module));
    return *INFO(PipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = stage, .module = module, .pName = "main");
}

static void barrier(void) {
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
        INFO(MemoryBarrier, MEMORY_BARRIER, .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT, .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT), 0, NULL, 0, NULL);
}

static void begin(void) {
    VkInstance instance;
    VkCommandPool pool;
    CHECK(vkCreateInstance(INFO(InstanceCreateInfo, INSTANCE_CREATE_INFO), NULL, &instance));
    CHECK(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &chip));
    CHECK(vkCreateDevice(chip, INFO(DeviceCreateInfo, DEVICE_CREATE_INFO, .queueCreateInfoCount = 1,
        .pQueueCreateInfos = INFO(DeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &(float){1})), NULL, &device));
    CHECK(vkCreateCommandPool(device, INFO(CommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO), NULL, &pool));
    CHECK(vkAllocateCommandBuffers(device, INFO(CommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool, .commandBufferCount = 1), &commands));
    CHECK(vkBeginCommandBuffer(commands, INFO(CommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO)));
}

static VkPipelineLayout bind(VkImage texture, VkBuffer corners) {
    enum { COUNT = 3 };
    VkDescriptorType types[] = {VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER};
    VkDescriptorSetLayoutBinding bindings[COUNT];
    VkDescriptorPoolSize sizes[COUNT];
    for (uint32_t at = 0; at < COUNT; at++) {
        bindings[at] = (VkDescriptorSetLayoutBinding){at, types[at], 1, VK_SHADER_STAGE_ALL};
        sizes[at] = (VkDescriptorPoolSize){types[at], 1};
    }
    VkDescriptorSetLayout set_layout;
    VkDescriptorPool pool;
    VkDescriptorSet set;
    VkPipelineLayout layout;
    VkSampler sampler;
    CHECK(vkCreateDescriptorSetLayout(device, INFO(DescriptorSetLayoutCreateInfo, DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = COUNT, .pBindings = bindings), NULL, &set_layout));
    CHECK(vkCreateDescriptorPool(device, INFO(DescriptorPoolCreateInfo, DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1, .poolSizeCount = COUNT, .pPoolSizes = sizes), NULL, &pool));
    CHECK(vkAllocateDescriptorSets(device, INFO(DescriptorSetAllocateInfo, DESCRIPTOR_SET_ALLOCATE_INFO, .descriptorPool = pool, .descriptorSetCount = 1, .pSetLayouts = &set_layout), &set));
    CHECK(vkCreatePipelineLayout(device, INFO(PipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1, .pSetLayouts = &set_layout), NULL, &layout));
    CHECK(vkCreateSampler(device, INFO(SamplerCreateInfo, SAMPLER_CREATE_INFO, .magFilter = VK_FILTER_LINEAR, .minFilter = VK_FILTER_LINEAR, .maxLod = LEVELS), NULL, &sampler));
    for (uint32_t at = 0; at < COUNT; at++) {
        VkDescriptorImageInfo image = {sampler, new_view(texture, TEXELS, at ? LEVELS : 1), VK_IMAGE_LAYOUT_GENERAL};
        vkUpdateDescriptorSets(device, 1, INFO(WriteDescriptorSet, WRITE_DESCRIPTOR_SET, .dstSet = set, .dstBinding = at, .descriptorCount = 1,
            .descriptorType = types[at], .pImageInfo = &image, .pBufferInfo = &(VkDescriptorBufferInfo){corners, 0, VK_WHOLE_SIZE}), 0, NULL);
    }
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, NULL);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, layout, 0, 1, &set, 0, NULL);
    return layout;
}

static VkOffset3D size_of(int level) { return (VkOffset3D){WIDTH >> level, HEIGHT >> level, 1}; }

static void compute(const char *path, VkPipelineLayout layout, VkImage texture) {
    VkPipeline pipeline;
    CHECK(vkCreateComputePipelines(device, NULL, 1, INFO(ComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO,
        .stage = read_stage(path, VK_SHADER_STAGE_COMPUTE_BIT), .layout = layout), NULL, &pipeline));
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdDispatch(commands, WIDTH / 8, HEIGHT / 8, 1);
    for (int level = 1; level < LEVELS; level++) {
        barrier();
        VkImageBlit blit = {{VK_IMAGE_ASPECT_COLOR_BIT, level - 1, 0, 1}, {{0}, size_of(level - 1)}, {VK_IMAGE_ASPECT_COLOR_BIT, level, 0, 1}, {{0}, size_of(level)}};
        vkCmdBlitImage(commands, texture, VK_IMAGE_LAYOUT_GENERAL, texture, VK_IMAGE_LAYOUT_GENERAL, 1, &blit, VK_FILTER_LINEAR);
    }
    barrier();
}

static VkRenderPass begin_pass(VkImage target) {
    VkFormat formats[] = {VK_FORMAT_R8G8B8A8_UNORM, VK_FORMAT_D32_SFLOAT};
    VkImage depth = new_image(formats[1], SIDE, SIDE, 1, VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT);
    VkImageView views[] = {new_view(target, formats[0], 1), new_view(depth, formats[1], 1)};
    VkAttachmentDescription attachments[2];
    for (int at = 0; at < 2; at++)
        attachments[at] = (VkAttachmentDescription){.format = formats[at], .samples = 1, .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
            .initialLayout = VK_IMAGE_LAYOUT_GENERAL, .finalLayout = VK_IMAGE_LAYOUT_GENERAL};
    VkSubpassDescription subpass = {.colorAttachmentCount = 1, .pColorAttachments = &(VkAttachmentReference){0, VK_IMAGE_LAYOUT_GENERAL},
        .pDepthStencilAttachment = &(VkAttachmentReference){1, VK_IMAGE_LAYOUT_GENERAL}};
    VkRenderPass pass;
    VkFramebuffer frame;
    CHECK(vkCreateRenderPass(device, INFO(RenderPassCreateInfo, RENDER_PASS_CREATE_INFO, .attachmentCount = 2, .pAttachments = attachments, .subpassCount = 1, .pSubpasses = &subpass), NULL, &pass));
    CHECK(vkCreateFramebuffer(device, INFO(FramebufferCreateInfo, FRAMEBUFFER_CREATE_INFO, .renderPass = pass, .attachmentCount = 2, .pAttachments = views,
        .width = SIDE, .height = SIDE, .layers = 1), NULL, &frame));
    VkClearValue clears[] = {{.color = {{0.2, 0.2, 0.4, 1}}}, {.depthStencil = {1}}};
    vkCmdBeginRenderPass(commands, INFO(RenderPassBeginInfo, RENDER_PASS_BEGIN_INFO, .renderPass = pass, .framebuffer = frame,
        .renderArea.extent = {SIDE, SIDE}, .clearValueCount = 2, .pClearValues = clears), VK_SUBPASS_CONTENTS_INLINE);
    return pass;
}

static void draw(char **paths, VkPipelineLayout layout, VkBuffer corners, VkImage target) {
    VkPipelineShaderStageCreateInfo stages[] = {read_stage(paths[0], VK_SHADER_STAGE_VERTEX_BIT), read_stage(paths[1], VK_SHADER_STAGE_FRAGMENT_BIT)};
    VkPipelineColorBlendAttachmentState blend = {VK_TRUE, VK_BLEND_FACTOR_SRC_ALPHA, VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA, .dstAlphaBlendFactor = VK_BLEND_FACTOR_ONE, .colorWriteMask = 15};
    VkPipeline pipeline;
    CHECK(vkCreateGraphicsPipelines(device, NULL, 1, INFO(GraphicsPipelineCreateInfo, GRAPHICS_PIPELINE_CREATE_INFO, .stageCount = 2, .pStages = stages,
        .pVertexInputState = INFO(PipelineVertexInputStateCreateInfo, PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO,
            .vertexBindingDescriptionCount = 1, .pVertexBindingDescriptions = &(VkVertexInputBindingDescription){.stride = 16},
            .vertexAttributeDescriptionCount = 1, .pVertexAttributeDescriptions = &(VkVertexInputAttributeDescription){.format = VK_FORMAT_R32G32B32A32_SFLOAT}),
        .pInputAssemblyState = INFO(PipelineInputAssemblyStateCreateInfo, PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO, .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP),
        .pViewportState = INFO(PipelineViewportStateCreateInfo, PIPELINE_VIEWPORT_STATE_CREATE_INFO, .viewportCount = 1, .pViewports = &(VkViewport){0, 0, SIDE, SIDE, 0, 1},
            .scissorCount = 1, .pScissors = &(VkRect2D){.extent = {SIDE, SIDE}}),
        .pRasterizationState = INFO(PipelineRasterizationStateCreateInfo, PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1),
        .pMultisampleState = INFO(PipelineMultisampleStateCreateInfo, PIPELINE_MULTISAMPLE_STATE_CREATE_INFO, .rasterizationSamples = 1),
        .pDepthStencilState = INFO(PipelineDepthStencilStateCreateInfo, PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO, .depthTestEnable = 1, .depthWriteEnable = 1, .depthCompareOp = VK_COMPARE_OP_LESS),
        .pColorBlendState = INFO(PipelineColorBlendStateCreateInfo, PIPELINE_COLOR_BLEND_STATE_CREATE_INFO, .attachmentCount = 1, .pAttachments = &blend),
        .layout = layout, .renderPass = begin_pass(target)), NULL, &pipeline));
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
    vkCmdBindVertexBuffers(commands, 0, 1, &corners, &(VkDeviceSize){0});
    vkCmdDraw(commands, 4, 6, 0, 0);
    vkCmdEndRenderPass(commands);
    barrier();
}

int main(int count, char **paths) {
    if (count != 4)
        return 2;
    begin();
    void *pixels, *unused;
    VkBuffer corners = new_buffer(64, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_VERTEX_BUFFER_BIT, &unused);
    VkBuffer result = new_buffer(SIDE * SIDE * 4, VK_BUFFER_USAGE_TRANSFER_DST_BIT, &pixels);
    VkImageUsageFlags copied = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    VkImage texture = new_image(TEXELS, WIDTH, HEIGHT, LEVELS, copied | VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_SAMPLED_BIT);
    VkImage target = new_image(VK_FORMAT_R8G8B8A8_UNORM, SIDE, SIDE, 1, copied | VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT);
    VkPipelineLayout layout = bind(texture, corners);
    compute(paths[1], layout, texture);
    draw(paths + 2, layout, corners, target);
    vkCmdCopyImageToBuffer(commands, target, VK_IMAGE_LAYOUT_GENERAL, result, 1,
        &(VkBufferImageCopy){.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, .imageExtent = {SIDE, SIDE, 1}});
    barrier();
    CHECK(vkEndCommandBuffer(commands));
    VkQueue queue;
    vkGetDeviceQueue(device, 0, 0, &queue);
    CHECK(vkQueueSubmit(queue, 1, INFO(SubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands), NULL));
    CHECK(vkQueueWaitIdle(queue));
    return fwrite(pixels, SIDE * SIDE * 4, 1, stdout) != 1;
}
